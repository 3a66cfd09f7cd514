// The output of `inspect --json`. Scripts depend on its keys, so they have to keep working in later releases.
#include "base/lists.h"
#include "core/dist/stored_json.h"
#include "core/report/coverage_table.h"
#include "core/report/report.h"
#include "core/rocm/coverage.h"
#include "formats/json.h"

namespace rockpack {
namespace {

Json elf_json(const ElfInfo& elf) {
  return {{"architecture", elf.kind == ElfKind::device_code ? "gpu" : architecture_name(elf)},
          {"soname", elf.soname},
          {"interpreter", elf.interpreter},
          {"needed", elf.needed},
          {"rpath", elf.rpath.value_or("")},
          {"runpath", elf.runpath.value_or("")},
          {"executable_stack", elf.executable_stack}};
}

Json files_json(const Inspection& inspection) {
  std::map<std::string, const RecordedFile*> added;
  if (inspection.record) {
    for (const RecordedFile& file : inspection.record->added_files) added[file.path] = &file;
  }
  Json files = Json::array();
  for (const PackageFile& file : inspection.package.files) {
    Json item = {{"path", file.archive_path}, {"size", file.content.size()}};
    if (!file.link_target.empty()) item["link_target"] = file.link_target;
    if (file.elf) item["elf"] = elf_json(*file.elf);
    if (file.device_code) {
      item["device_code"] = {{"bytes_by_target", file.device_code->bytes_by_target},
                             {"bundles", file.device_code->bundle_count},
                             {"code_object_version", file.device_code->code_object_version}};
    }
    if (file.embedded_code) item["byte_arrays"] = {{"bytes_by_target", file.embedded_code->bytes_by_target}};
    if (const auto found = added.find(file.archive_path); found != added.end()) {
      item["reason"] = found->second->reason;
      item["wanted_by"] = found->second->wanted_by;
    }
    files.push_back(std::move(item));
  }
  return files;
}

Json coverage_json(const CoverageTable& table) {
  Json rows = Json::object();
  for (const CoverageTable::Row& row : table.rows) {
    for (size_t i = 0; i < table.gpus.size(); ++i)
      rows[row.name][table.gpus[i]] = {{"state", to_string(row.cells[i].state)},
                                       {"bytes", row.cells[i].bytes}};
  }
  return rows;
}

Json savings_json(const Inspection& inspection) {
  constexpr std::array kinds = {"debug information", "other gpus", "library"};
  Json savings = Json::array();
  for (const Saving& saving : savings_of(inspection))
    savings.push_back({{"kind", kinds.at(static_cast<size_t>(saving.kind))},
                       {"bytes", saving.bytes},
                       {"text", to_string(saving)}});
  return savings;
}

Json inspection_json(const Inspection& inspection, const Config& config) {
  const Package& package = inspection.package;
  std::vector<std::string> needs = outside_libraries(package);
  for (const MachineNeed& need : inspection.facts.machine_needs) add_once(needs, need.name);

  return {{"file", inspection.file},
          {"size", inspection.size},
          {"sha256", inspection.sha256},
          {"format", package.format},
          {"name", package.name},
          {"version", package.version},
          {"platform", package.platform.text},
          {"python", package.python.text},
          {"installed_size", package.installed_size()},
          {"requirements", package.requirements},
          {"needs", needs},
          {"machine_needs", needs_as_json(inspection.facts.machine_needs)},
          {"unstable_symbols", inspection.facts.unstable_symbols},
          {"runs_on", covered_targets(inspection.with_device_code(), inspection.terms(config))},
          {"coverage", coverage_json(coverage_table(inspection, config))},
          {"savings", savings_json(inspection)},
          {"failure", inspection.record ? inspection.record->failure.text : ""},
          {"problems", inspection.problems},
          {"files", files_json(inspection)},
          {"evidence", inspection.evidence}};
}

}  // namespace

std::string json_report(const std::vector<Inspection>& inspections, const Config& config) {
  Json packages = Json::array();
  for (const Inspection& inspection : inspections) packages.push_back(inspection_json(inspection, config));
  return to_json_text(Json{{"packages", packages}});
}

}  // namespace rockpack
