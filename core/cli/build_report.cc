#include "core/cli/build_report.h"

#include <fmt/core.h>

#include "base/text.h"
#include "core/cli/console.h"
#include "core/dist/dist.h"
#include "core/dist/stored_json.h"
#include "formats/json.h"

namespace rockpack {
namespace {

// Says why the file is in the package, as in "needed by libfoo.so".
std::string reason_for(const PackageFile& file, const Plan& plan) {
  if (!file.staged) return "generated";
  const PackageGraph& graph = plan.variant->graph();
  const Reason& reason = graph[*file.staged].reason;
  if (!reason.parent || reason.kind == Reason::Kind::included) return to_string(reason.kind);
  const std::string parent = graph[*reason.parent].name();
  if (reason.kind == Reason::Kind::data || reason.kind == Reason::Kind::environment)
    return to_string(reason.kind) + " of " + parent;
  return to_string(reason.kind) + (reason.kind == Reason::Kind::needed ? " by " : " from ") + parent;
}

// Lists how a planned ELF file differs from the one that was staged.
std::vector<std::string> edits_of(const PackageFile& file, const Plan& plan) {
  if (!file.staged || !file.elf) return {};
  const StagedFile& staged = plan.variant->graph()[*file.staged];
  const ElfInfo& before = *staged.elf;
  const ElfInfo& after = *file.elf;
  std::vector<std::string> edits;
  if (after.soname != before.soname) edits.push_back("SONAME " + after.soname);
  if (after.rpath != before.rpath || after.runpath != before.runpath)
    edits.push_back(after.rpath ? "RPATH " + *after.rpath : "no RPATH");
  for (size_t i = 0; i < std::min(before.needed.size(), after.needed.size()); ++i)
    if (after.needed[i] != before.needed[i]) edits.push_back("NEEDED " + after.needed[i]);
  if (after.executable_stack != before.executable_stack) edits.emplace_back("no executable stack");
  if (plan.variant->thinned(*file.staged))
    edits.push_back("thinned from " + format_size(staged.content.size()));
  if (plan.payload().as_host.edits.contains(*file.staged))
    edits.push_back("split from " + format_size(staged.content.size()));
  return edits;
}

void print_plan(const Plan& plan, const std::optional<Failure>& failure) {
  print_result(plan.path().string() + (failure ? " (fails: " + failure->text + ")" : ""));
  for (const std::string& requirement : plan.requirements) print_result("  requires " + requirement);
  for (const External& external : plan.payload().externals)
    print_result(fmt::format("  leaves out {} ({})", external.name, external.reason));
  for (const PackageFile& file : plan.files) {
    const std::string link = file.link_target.empty() ? "" : " -> " + file.link_target;
    print_result(fmt::format("  {:>8}  {}{} ({})", format_size(file.content.size()), file.archive_path, link,
                             reason_for(file, plan)));
    for (const std::string& edit : edits_of(file, plan)) print_result(fmt::format("{:14}{}", "", edit));
  }
}

Json plan_as_json(const Plan& plan, const std::optional<Failure>& failure) {
  Json files = Json::array();
  for (const PackageFile& file : plan.files) {
    files.push_back({{"path", file.archive_path},
                     {"size", file.content.size()},
                     {"link_target", file.link_target},
                     {"reason", reason_for(file, plan)},
                     {"edits", edits_of(file, plan)}});
  }
  Json externals = Json::array();
  for (const External& external : plan.payload().externals)
    externals.push_back({{"name", external.name}, {"reason", external.reason}});
  return {{"file", plan.path().string()},
          {"format", plan.format},
          {"name", plan.name},
          {"version", plan.version},
          {"gpus", plan.variant->gpu_names(plan.package)},
          {"failure", failure ? failure->text : ""},
          {"requirements", plan.requirements},
          {"externals", externals},
          {"files", files}};
}

}  // namespace

void print_plans(const Plans& plans, const Findings& findings, bool as_json) {
  Json list = Json::array();
  for (const ArtifactId id : plans.ids()) {
    if (as_json) {
      list.push_back(plan_as_json(plans[id], findings[id].failure));
    } else {
      print_plan(plans[id], findings[id].failure);
    }
  }
  if (as_json) print_json({{"plans", list}});
}

void print_machine_needs(const Findings& findings) {
  std::vector<MachineNeed> needs;
  for (const PlanFindings& found : findings) {
    if (found.failure) continue;
    for (const MachineNeed& need : found.facts.machine_needs) add_need(needs, need);
  }
  if (!needs.empty()) print_progress("a user's machine must supply:");
  for (const MachineNeed& need : needs) print_progress("  " + to_string(need));
}

void print_artifacts(const std::vector<ArtifactRecord>& records) {
  for (const ArtifactRecord& record : records) {
    if (record.is_built()) {
      print_result(archive_path(record));
    } else {
      print_progress(fmt::format("{} {}: {}", archive_path(record).string(),
                                 record.is_broken() ? "is broken" : "was not written", record.failure.text));
    }
  }
}

Json artifacts_as_json(const std::vector<ArtifactRecord>& records, const std::vector<Evidence>& evidence) {
  Json report{{"artifacts", Json::array()}, {"evidence", evidence}};
  for (const ArtifactRecord& record : records) {
    const Json stored = record;
    Json artifact{{"path", archive_path(record).string()},
                  {"sha256", record.archive.sha256},
                  {"size", record.archive.size}};
    for (const char* key : {"state", "failure", "format", "name", "version", "gpus"})
      artifact[key] = stored[key];
    report["artifacts"].push_back(artifact);
  }
  return report;
}

}  // namespace rockpack
