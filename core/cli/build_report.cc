#include "core/cli/build_report.h"

#include <fmt/core.h>

#include "base/text.h"
#include "core/stage/why.h"
#include "core/support/console.h"
#include "formats/json.h"

namespace rockpack {
namespace {

std::string reason_for(const PackageFile& file, const Payload& payload) {
  if (!file.entry) return "generated";
  const Reason& reason = payload.entries[*file.entry].reason;
  if (!reason.parent || reason.kind == Reason::Kind::included) return to_string(reason.kind);
  const std::string parent = fs::path(payload.entries[*reason.parent].path).filename();
  if (reason.kind == Reason::Kind::data) return "data of " + parent;
  return to_string(reason.kind) + (reason.kind == Reason::Kind::needed ? " by " : " from ") + parent;
}

std::vector<std::string> edits_of(const PackageFile& file, const Payload& payload) {
  const Entry* entry = file.entry ? &payload.entries[*file.entry] : nullptr;
  if (entry == nullptr || !entry->elf || !file.elf) return {};
  const ElfInfo& before = *entry->elf;
  const ElfInfo& after = *file.elf;
  std::vector<std::string> edits;
  if (after.soname != before.soname) edits.push_back("SONAME " + after.soname);
  if (after.rpath != before.rpath || after.runpath != before.runpath)
    edits.push_back(after.rpath ? "RPATH " + *after.rpath : "no RPATH");
  for (size_t i = 0; i < std::min(before.needed.size(), after.needed.size()); ++i)
    if (after.needed[i] != before.needed[i]) edits.push_back("NEEDED " + after.needed[i]);
  if (after.executable_stack != before.executable_stack) edits.emplace_back("no executable stack");
  if (entry->thinning) edits.push_back("thinned from " + format_size(entry->content.size()));
  return edits;
}

void print_plan(const PlannedArtifact& artifact, const std::optional<std::string>& failure) {
  const Payload& payload = *artifact.payload;
  print_result(artifact.path().string() + (failure ? " (fails: " + *failure + ")" : ""));
  for (const std::string& requirement : artifact.plan.requirements) print_result("  requires " + requirement);
  for (const External& external : payload.externals)
    print_result(fmt::format("  leaves out {} ({})", external.name, external.reason));
  for (const PackageFile& file : artifact.plan.files) {
    const std::string link = file.link_target.empty() ? "" : " -> " + file.link_target;
    print_result(fmt::format("  {:>8}  {}{} ({})", format_size(file.content.size()), file.archive_path, link,
                             reason_for(file, payload)));
    for (const std::string& edit : edits_of(file, payload)) print_result(fmt::format("{:14}{}", "", edit));
  }
}

Json plan_as_json(const PlannedArtifact& artifact, const std::optional<std::string>& failure) {
  const Payload& payload = *artifact.payload;
  Json files = Json::array();
  for (const PackageFile& file : artifact.plan.files) {
    files.push_back({{"path", file.archive_path},
                     {"size", file.content.size()},
                     {"link_target", file.link_target},
                     {"reason", reason_for(file, payload)},
                     {"edits", edits_of(file, payload)}});
  }
  Json externals = Json::array();
  for (const External& external : payload.externals)
    externals.push_back({{"name", external.name}, {"reason", external.reason}});
  return {{"file", artifact.path().string()},
          {"format", artifact.plan.format},
          {"name", artifact.plan.name},
          {"version", artifact.plan.version},
          {"gpus", payload.gpus},
          {"failure", failure.value_or("")},
          {"requirements", artifact.plan.requirements},
          {"externals", externals},
          {"files", files}};
}

}  // namespace

void print_plans(const Build& build, bool as_json) {
  Json plans = Json::array();
  for (const PlannedArtifact& artifact : build.artifacts()) {
    if (as_json) {
      plans.push_back(plan_as_json(artifact, build.failure_of(artifact)));
    } else {
      print_plan(artifact, build.failure_of(artifact));
    }
  }
  if (as_json) print_json({{"plans", plans}});
}

void print_artifacts(const std::vector<ArtifactRecord>& records) {
  for (const ArtifactRecord& record : records) {
    if (record.state == ArtifactRecord::State::built) {
      print_result(record.path());
    } else if (record.state == ArtifactRecord::State::broken) {
      print_progress(fmt::format("{} is broken: {}", record.path().string(), record.failure));
    } else {
      print_progress(fmt::format("{} was not written: {}", record.path().string(), record.failure));
    }
  }
}

void print_artifacts_as_json(const std::vector<ArtifactRecord>& records,
                             const std::vector<Evidence>& evidence, const std::string& publish_json) {
  Json report{{"artifacts", Json::array()}, {"evidence", Json::array()}};
  for (const ArtifactRecord& record : records) {
    const Json stored = Json::parse(to_json_text(record));
    Json artifact{
        {"path", record.path().string()}, {"sha256", record.archive.sha256}, {"size", record.archive.size}};
    for (const char* key : {"state", "failure", "format", "name", "version", "gpus"})
      artifact[key] = stored[key];
    report["artifacts"].push_back(artifact);
  }
  for (const Evidence& run : evidence) report["evidence"].push_back(Json::parse(to_json_text(run)));
  if (!publish_json.empty()) report["publish"] = Json::parse(publish_json);
  print_json(report);
}

}  // namespace rockpack
