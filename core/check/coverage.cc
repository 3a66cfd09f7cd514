// With --gpu, everything that holds device code has to hold some for each GPU.
#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/check/device_files.h"
#include "core/check/finding_list.h"
#include "core/rocm/device_code.h"
#include "core/rocm/gpus.h"
#include "core/rocm/libraries.h"
#include "core/rocm/target_files.h"

namespace rockpack {
namespace {

using Owner = Binary::Owner;

// A row that begins with a file of the package itself.
struct OwnRow {
  CoverageRow row;
  const PackageFile* first = nullptr;
  std::string name;       // For messages.
  std::string origin;     // The system or conda package that it was taken from, if that is known.
  bool is_taken = false;  // From ROCm or another project, so that the user does not compile it.
};

OwnRow describe_row(const SimulatedInstall& install, const CoverageRow& row, const PackageFile& first) {
  const Rules& rules = install.config.rules;
  OwnRow own{row, &first, install.shown_path(first)};
  if (row.name != first.install_path) {
    const size_t prefix =
        first.install_path.ends_with(own.name) ? first.install_path.size() - own.name.size() : 0;
    own.name = prefix < row.name.size() ? row.name.substr(prefix) : row.name;
  }
  if (const StagedFile* staged = install.staged(first); staged && staged->origin)
    own.origin = staged->origin->name + " " + staged->origin->version;
  own.is_taken = !own.origin.empty() || is_rocm_library(file_name_of(first.install_path), rules) ||
                 std::ranges::any_of(rules.libraries,
                                     [&](const LibraryRule& rule) { return is_data_of(rule, row.name); });
  return own;
}

// The siblings' files count too, since one may hold a library's data.
std::vector<OwnRow> own_rows(const SimulatedInstall& install) {
  DeviceFiles list;
  std::vector<const PackageFile*> own;
  for (const PackageFile& file : install.subject.other_gpus_files) {
    list.add(file.install_path, file.device_code);
    own.push_back(&file);
  }
  for (const Package* package : install.subject.packages()) {
    for (const PackageFile& file : package->files) {
      if (!file.device_code) continue;
      list.add(package->path_beside(install.package, file), file.device_code);
      if (package == &install.package) own.push_back(&file);
    }
  }
  list.add_archives(install);
  std::vector<OwnRow> rows;
  for (const CoverageRow& row : coverage_rows(list.files, install.config.rules))
    if (row.files.front() < own.size()) rows.push_back(describe_row(install, row, *own[row.files.front()]));
  return rows;
}

std::string what_it_has(const OwnRow& own) {
  const std::vector<std::string>& archives = own.first->device_code->kpack_globs;
  if (archives.empty() || !own.row.bytes_by_target.empty()) return "it has " + targets_of(own.row);
  return fmt::format("it looks for its kpack archives at {}, and {}", join(archives, " and "),
                     own.row.files.size() > 1 ? "they hold only other libraries' code" : "there are none");
}

std::string what_it_lacks(const OwnRow& own, const std::string& gpu, const Rules& rules) {
  std::string text = fmt::format("{} has no {} for {}", own.name,
                                 own.row.name.ends_with('/') ? "files" : "device code", gpu);
  if (!has_code_for(own.row, gpu, rules)) return text;
  size_t bundles = 0;
  for (const auto& [targets, count] : own.row.bundles_by_targets) bundles += count;
  return text + fmt::format(" in {} of its {} bundles", bundles_without(own.row, gpu, rules), bundles);
}

// Advice on naming only the GPUs that are covered. It adds a note for each family that has a hole.
std::string how_to_narrow(const SimulatedInstall& install, const std::vector<std::string>& holes,
                          std::vector<std::string>& notes) {
  const auto is_hole = [&](const std::string& target) { return std::ranges::count(holes, target) > 0; };
  std::vector<std::string> narrowed;
  bool by_family = false;
  for (const GpuSpec& spec : install.subject.gpus) {
    if (std::ranges::none_of(spec.targets, is_hole)) {
      narrowed.push_back(spec.name);
      continue;
    }
    std::ranges::remove_copy_if(spec.targets, std::back_inserter(narrowed), is_hole);
    if (spec.targets == std::vector{spec.name}) continue;
    by_family = true;
    notes.push_back(fmt::format("{} needs each of its members: {}", spec.name, join(spec.targets, ", ")));
  }
  if (!narrowed.empty()) return fmt::format("narrow the GPUs with --gpu {}, ", join(narrowed, ","));
  return by_family ? "name only the GPUs that it has with --gpu, " : "";
}

void report_hole(const SimulatedInstall& install, const std::string& gpu, std::vector<const OwnRow*> rows,
                 const std::vector<std::string>& all_holes, FindingList& findings) {
  const Rules& rules = install.config.rules;
  std::ranges::stable_sort(rows, {}, &OwnRow::is_taken);
  std::string message = install.package_name() + ": " + what_it_lacks(*rows.front(), gpu, rules);
  if (rows.size() > 1)
    message += fmt::format(
        ", and nor {}", rows.size() > 2 ? fmt::format("have {} others", rows.size() - 1) : "has one other");

  std::vector<std::string> notes;
  for (const OwnRow* own : rows) {
    notes.push_back((rows.size() > 1 ? what_it_lacks(*own, gpu, rules) + ": " : "") + what_it_has(*own));
    if (!own->origin.empty()) notes.back() += "; it is from " + own->origin;
  }
  std::vector<std::string> remedies;
  if (!rows.front()->is_taken) remedies.push_back("build your own code for " + gpu);
  if (rows.back()->is_taken)
    remedies.push_back(fmt::format("take the libraries from a ROCm that has {} (--rocm)", gpu));
  const std::string narrow = how_to_narrow(install, all_holes, notes);
  const bool is_partial =
      std::ranges::all_of(rows, [&](const OwnRow* own) { return has_code_for(own->row, gpu, rules); });
  findings.error(std::move(message), std::move(notes),
                 fmt::format("{}, {}or waive it with a reason under `verify: waive_coverage:`{}",
                             join(remedies, " and "), narrow, is_partial ? ", with `partial: true`" : ""));
}

void require_some_device_code(const SimulatedInstall& install, const std::vector<std::string>& targets,
                              FindingList& findings) {
  const Rules& rules = install.config.rules;
  for (const Binary& binary : install.binaries()) {
    const bool counts =
        binary.owner == Owner::dependency || (binary.owner == Owner::external && install.is_mapped(binary));
    if (counts && read_device_code(binary.name, binary.content, binary.elf.get(), rules)) return;
  }

  std::string message =
      fmt::format("{} is built for {}, but has no device code, and nor has anything that it needs",
                  install.package.name, join(targets, ", "));
  for (const Scope& scope : install.scopes()) {
    for (const std::string& name : scope.unseen) {
      if (!install.is_external(name) || is_hip_runtime(name)) continue;
      findings.warning(fmt::format("{} has no device code of its own", install.package.name),
                       {fmt::format("it may count on {}, which this machine does not have", name)}, "");
      return;
    }
  }
  findings.error_unless_absent(install, std::move(message),
                               {"a build that did not find HIP often falls back to the CPU"},
                               "build it with --offload-arch=" + processor_of(targets.front()) +
                                   ", or leave out --gpu if it needs no GPU");
}

bool has_device_code(const Package* package) {
  return std::ranges::any_of(package->files,
                             [](const PackageFile& file) { return file.device_code != nullptr; });
}

}  // namespace

Check check_coverage(const SimulatedInstall& install) {
  if (install.subject.lacks_device_packages())
    return FindingList().finish("it is judged with each device package");
  const Rules& rules = install.config.rules;
  const std::vector<std::string> targets = amd_targets(install.subject.gpus);
  const std::vector<OwnRow> rows = own_rows(install);
  FindingList findings;
  std::vector<std::string> excused;
  std::vector<std::string> holes;
  std::map<std::string, std::vector<const OwnRow*>> rows_by_hole;
  for (const std::string& gpu : targets) {
    for (const OwnRow& own : rows) {
      if (covers(own.row, gpu, rules) || own.row.tuning) continue;
      if (is_excused(own.row, gpu, rules, install.config.verify.waive_coverage)) {
        excused.push_back(fmt::format("{} in {}", gpu, own.name));
      } else {
        add_once(holes, gpu);
        rows_by_hole[gpu].push_back(&own);
      }
    }
  }
  for (const std::string& gpu : holes) report_hole(install, gpu, rows_by_hole[gpu], holes, findings);
  check_dependency_coverage(install, targets, findings);

  if (targets.empty()) {
    for (const OwnRow& own : rows) {
      if (own.row.bytes_by_target.empty())
        findings.warning(own.name + " has no device code", {what_it_has(own)},
                         "name the GPUs with --gpu to make this an error");
    }
    const std::vector<std::string> covered = covered_targets(install.package, rules);
    return findings.finish("no AMD GPU was asked for" +
                           (covered.empty() ? "" : "; it covers " + join(covered, ", ")));
  }
  if (install.subject.role == Role::application &&
      std::ranges::none_of(install.subject.packages(), has_device_code))
    require_some_device_code(install, targets, findings);
  if (!has_device_code(&install.package)) return findings.finish("it has no device code of its own");
  return findings.finish(join(targets, ", ") + (excused.empty() ? "" : "; waived: " + join(excused, ", ")));
}

}  // namespace rockpack
