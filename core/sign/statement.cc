#include "core/sign/statement.h"

#include <fmt/core.h>

#include "base/own_version.h"
#include "core/dist/current_job.h"
#include "core/dist/stored_json.h"
#include "core/dist/upgrade.h"
#include "formats/json.h"
#include "formats/json_nesting.h"

namespace rockpack {
namespace {

// SLSA lets a producer add fields under its own prefix.
constexpr const char* extension = "rockpack_release";
constexpr const char* kind = "rockpack-release";
constexpr int schema = 1;
constexpr const char* report_kind = "rockpack-failure-report";
constexpr int report_schema = 1;
constexpr const char* statement_type = "https://in-toto.io/Statement/v1";
constexpr const char* provenance_type = "https://slsa.dev/provenance/v1";
constexpr const char* report_type = "urn:rockpack:failure-report:v1";

// Returns the predicate, after checking its type. Another type may give the same fields another meaning.
const Json& predicate_of(const Json& document, const char* type, const std::string& origin) {
  if (document.at("_type") != statement_type || document.at("predicateType") != type)
    throw Error(fmt::format("{} does not hold an in-toto statement of the type {}", origin, type),
                ExitCode::check_failed);
  return document.at("predicate");
}

Json resource(const std::string& name, const std::string& sha256) {
  Json descriptor = {{"name", name}};
  if (!sha256.empty()) descriptor["digest"]["sha256"] = sha256;
  return descriptor;
}

ChannelFile parse_resource(const Json& descriptor) {
  return {descriptor.at("name"), descriptor.at("digest").at("sha256")};
}

Json build_definition(const Statement& statement) {
  const ArtifactRecord& record = statement.record;
  Json inputs = Json::array();
  for (const RecordedInput& input : record.inputs) {
    if (input.sha256.empty() && input.purl.empty()) continue;  // SLSA wants a digest or a URI.
    inputs.push_back(resource(input.name, input.sha256));
    if (!input.purl.empty()) inputs.back()["uri"] = input.purl;
  }
  if (!record.job.commit.empty())
    inputs.push_back({{"uri", record.job.source}, {"digest", {{"gitCommit", record.job.commit}}}});
  for (const ChannelFile& file : statement.needs) inputs.push_back(resource(file.path, file.sha256));
  if (const auto& earlier = statement.promoted_from)
    inputs.push_back(resource(earlier->path, earlier->sha256));

  return {{"buildType", "urn:rockpack:build:v1"},
          {"externalParameters",
           {{"name", record.name},
            {"version", record.version},
            {"format", record.format},
            {"gpus", record.gpus},
            {"runtime", to_string(record.runtime)}}},
          {"resolvedDependencies", inputs}};
}

Json run_details(const BuildJob& job) {
  Json details;
  details["builder"]["id"] = job.builder.empty() ? "urn:rockpack:builder:unattested" : job.builder;
  details["builder"]["version"]["rockpack"] = rockpack_version();
  if (!job.invocation.empty()) details["metadata"]["invocationId"] = job.invocation;
  return details;
}

Json reasons_json(const Reasons& reasons) {
  Json json = Json::object();
  for (const auto& [excused, reason] : reasons) json[to_string(excused)] = reason;
  return json;
}

// The evidence as it is published. The notes of a test's findings have the end of its output, which may hold
// secrets, so they are left out and stay only in the dist.
Json published_evidence(std::vector<Evidence> runs) {
  for (Evidence& run : runs)
    for (Check& check : run.checks)
      if (check.id.kind == CheckKind::test)
        for (Diagnostic& finding : check.findings) finding.notes.clear();
  return runs;
}

Json gate_section(const Statement& statement) {
  Json verdicts = Json::array();
  for (const GpuVerdict& each : statement.judgement.verdicts)
    verdicts.push_back({{"gpu", each.gpu},
                        {"verdict", to_string(each.verdict)},
                        {"reason", each.reason},
                        {"members", each.members}});
  return {{"require", to_string(statement.policy.require)},
          {"accept_emulated", statement.policy.accept_emulated},
          {"every_family_member", statement.policy.every_family_member},
          {"max_growth", statement.policy.max_growth ? Json(*statement.policy.max_growth) : Json()},
          {"keep_gpus", statement.policy.keep_gpus},
          {"verdicts", verdicts},
          {"waivers", reasons_json(statement.judgement.waivers)},
          {"supersessions", reasons_json(statement.judgement.supersessions)}};
}

Json release_section(const Statement& statement) {
  Json release = {{"kind", kind},
                  {"schema", schema},
                  {"record", statement.record},
                  {"gate", gate_section(statement)},
                  {"needs", Json::array()},
                  {"evidence", published_evidence(statement.evidence)}};
  for (const ChannelFile& file : statement.needs)
    release["needs"].push_back(resource(file.path, file.sha256));
  if (const auto& earlier = statement.promoted_from)
    release["promoted_from"] = resource(earlier->path, earlier->sha256);
  if (const BuildJob job = current_job(); !job.builder.empty())
    release["publisher"] = {{"id", job.builder}, {"invocationId", job.invocation}};
  return release;
}

}  // namespace

std::string to_json_text(const Statement& statement) {
  Json document;
  document["_type"] = statement_type;
  document["subject"][0] =
      resource(fs::path(statement.record.channel_file).filename(), statement.record.archive.sha256);
  document["predicateType"] = provenance_type;
  document["predicate"]["buildDefinition"] = build_definition(statement);
  document["predicate"]["runDetails"] = run_details(statement.record.job);
  document["predicate"][extension] = release_section(statement);
  return to_json_text(document);
}

std::string to_json_text(const FailureReport& report) {
  Json document;
  document["_type"] = statement_type;
  document["subject"][0] = resource(report.file.path, report.file.sha256);
  document["predicateType"] = report_type;
  document["predicate"] = {{"kind", report_kind},
                           {"schema", report_schema},
                           {"failure", report.failure},
                           {"evidence", published_evidence(report.evidence)}};
  return to_json_text(document);
}

FailureReport parse_failure_report(std::string_view text, const std::string& origin) {
  require_shallow_json(text, origin);
  try {
    const Json document = Json::parse(text);
    const Json& predicate = predicate_of(document, report_type, origin);
    require_stored(predicate, origin, report_kind, report_schema);
    FailureReport report{parse_resource(document.at("subject").at(0)), predicate.at("failure")};
    for (const Json& run : predicate.at("evidence"))
      report.evidence.push_back(evidence_from_json(run, origin));
    return report;
  } catch (const Json::exception&) {
    throw Error(origin + " does not hold a failure report made by rockpack", ExitCode::check_failed);
  }
}

Statement parse_statement(std::string_view text, const std::string& origin) {
  require_shallow_json(text, origin);
  try {
    const Json document = Json::parse(text);
    Json release = predicate_of(document, provenance_type, origin).at(extension);
    require_stored(release, origin, kind, schema);
    upgrade_release(release);
    Statement statement{.record = record_from_json(release.at("record"), origin)};
    for (const Json& file : release.at("needs")) statement.needs.push_back(parse_resource(file));
    for (const Json& run : release.at("evidence"))
      statement.evidence.push_back(evidence_from_json(run, origin));
    for (const Json& each : release.at("gate").at("verdicts"))
      statement.judgement.verdicts.push_back(
          {each.at("gpu"), parse_verdict(each.at("verdict")), each.at("reason")});
    if (release.contains("promoted_from")) statement.promoted_from = parse_resource(release["promoted_from"]);
    return statement;
  } catch (const Json::exception&) {
    throw Error(origin + " does not hold a statement made by rockpack", ExitCode::check_failed);
  }
}

}  // namespace rockpack
