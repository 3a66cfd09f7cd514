// The JSON form of evidence, as a dist and a signed statement store it. See stored_json.h.
#include <fmt/core.h>

#include "base/own_version.h"
#include "base/text.h"
#include "core/dist/stored_json.h"
#include "core/dist/upgrade.h"
#include "formats/json.h"

namespace rockpack {
namespace {

// Evidence stores only the name of a GPU spec. The name is empty if the run was not asked for a GPU.
GpuSpec parse_gpu(const std::string& name) {
  if (name.empty()) return {};
  return name == GpuSpec::any().name ? GpuSpec::any() : GpuSpec::of_target(name);
}

std::string stored_name(Outcome outcome) { return replace_all(to_string(outcome), " ", "_"); }

Outcome parse_outcome(const std::string& text) {
  for (const Outcome outcome : {Outcome::passed, Outcome::not_run, Outcome::timed_out, Outcome::failed})
    if (stored_name(outcome) == text) return outcome;
  throw Error(fmt::format("'{}' is not an outcome", text));
}

Json check_to_json(const Check& check) {
  Json findings = Json::array();
  for (const Diagnostic& finding : check.findings) {
    findings.push_back({{"severity", finding.severity == Severity::error ? "error" : "warning"},
                        {"message", finding.message},
                        {"notes", finding.notes},
                        {"help", finding.help}});
  }
  Json json = {{"name", check.name()},
               {"level", to_string(check.level)},
               {"outcome", stored_name(check.outcome)},
               {"summary", check.summary},
               {"findings", findings},
               {"seconds", check.seconds},
               {"metrics", check.metrics},
               {"log", check.log},
               {"target", check.target}};
  if (!check.baselines.empty()) json["baselines"] = check.baselines;
  if (!check.definition.empty()) json["definition"] = check.definition;
  if (check.is_reused) json["reused"] = true;
  return json;
}

Check check_from_json(const Json& json) {
  Check check{.id = parse_check_id(json.at("name")),
              .level = parse_level(json.at("level")),
              .outcome = parse_outcome(json.at("outcome")),
              .summary = json.at("summary"),
              .seconds = json.at("seconds"),
              .metrics = json.at("metrics"),
              .baselines = json.value("baselines", decltype(Check::baselines)()),
              .log = json.at("log"),
              .target = json.value("target", ""),
              .definition = json.value("definition", TestDefinition()),
              .is_reused = json.value("reused", false)};
  for (const Json& finding : json.at("findings")) {
    check.findings.push_back(
        {.message = finding.at("message"),
         .notes = finding.at("notes"),
         .help = finding.at("help"),
         .severity = finding.at("severity") == "error" ? Severity::error : Severity::warning});
  }
  return check;
}

Evidence read_fields(const Json& json) {
  const Json& device = json.at("device");
  Evidence evidence{.file = json.at("file"),
                    .sha256 = json.at("sha256"),
                    .name = json.at("name"),
                    .format = json.at("format"),
                    .time = json.at("time"),
                    .level = parse_level(json.at("level")),
                    .gpu = parse_gpu(json.at("gpu")),
                    .device = {.target = device.at("target"),
                               .name = device.at("name"),
                               .driver_version = device.at("driver_version"),
                               .runtime_version = device.at("runtime_version"),
                               .hardware = device.at("hardware")}};
  for (const Json& check : json.at("checks")) evidence.checks.push_back(check_from_json(check));
  for (const Json& call : json.value("left_out", Json::array()))
    evidence.left_out.push_back(
        {call.at("call"), parse_level(call.at("level")), call.at("target"), call.at("reason")});
  evidence.isolation = json.value("isolation", "");
  evidence.siblings = json.at("siblings");
  evidence.waivers = json.value("waivers", evidence.waivers);
  return evidence;
}

}  // namespace

void to_json(Json& json, const Evidence& evidence) {
  Json checks = Json::array();
  for (const Check& check : evidence.checks) checks.push_back(check_to_json(check));
  Json left_out = Json::array();
  for (const LeftOutCall& each : evidence.left_out)
    left_out.push_back({{"call", each.call},
                        {"level", to_string(each.level)},
                        {"target", each.target},
                        {"reason", each.reason}});
  const DeviceEvidence& device = evidence.device;
  json = {{"kind", evidence_kind},
          {"schema", evidence_schema},
          {"rockpack", rockpack_version()},
          {"file", evidence.file},
          {"sha256", evidence.sha256},
          {"name", evidence.name},
          {"format", evidence.format},
          {"time", evidence.time},
          {"level", to_string(evidence.level)},
          {"gpu", evidence.gpu.is_none() ? "" : evidence.gpu.name},
          {"device",
           {{"target", device.target},
            {"name", device.name},
            {"driver_version", device.driver_version},
            {"runtime_version", device.runtime_version},
            {"hardware", device.hardware}}},
          {"checks", checks},
          {"left_out", left_out},
          {"isolation", evidence.isolation},
          {"siblings", evidence.siblings},
          {"waivers", evidence.waivers}};
}

Evidence evidence_from_json(Json json, const std::string& origin) {
  require_stored(json, origin, evidence_kind, evidence_schema);
  try {
    upgrade_evidence(json);
    return read_fields(json);
  } catch (const std::exception& error) {
    throw Error(fmt::format("{} is damaged: {}", origin, error.what()));
  }
}

}  // namespace rockpack
