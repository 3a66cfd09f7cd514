// With --gpu, everything that holds device code has to hold some for each GPU.
#include "core/rocm/coverage.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/check/finding_list.h"
#include "core/rocm/device_code.h"
#include "core/rocm/gpus.h"
#include "core/rocm/libraries.h"

namespace rockpack {
namespace {

using Owner = Binary::Owner;

// Coverage counts the siblings' files too, since one may hold a library's archives or data.
struct DeviceFiles {
  std::vector<DeviceFile> files;
  std::vector<const PackageFile*> own;  // The first of `files`.
};

DeviceFiles list_device_files(const SimulatedInstall& install) {
  DeviceFiles list;
  for (const Package* package : install.subject.packages()) {
    for (const PackageFile& file : package->files) {
      if (!file.device_code) continue;
      list.files.push_back({file.install_path, file.device_code.get()});
      if (package == &install.package) list.own.push_back(&file);
    }
  }
  return list;
}

// The row's name as the archive spells it.
std::string shown_name(const CoverageRow& row, const PackageFile& first) {
  if (row.name == first.install_path) return first.archive_path;
  if (!first.install_path.ends_with(first.archive_path)) return row.name;
  const size_t prefix = first.install_path.size() - first.archive_path.size();
  return prefix < row.name.size() ? row.name.substr(prefix) : row.name;
}

std::string what_it_has(const CoverageRow& row, const DeviceCode& code) {
  std::vector<std::string> targets;
  for (const auto& [target, bytes] : row.bytes_by_target) targets.push_back(target);
  if (!targets.empty()) return "it has " + join(targets, ", ");
  if (code.kpack_globs.empty()) return "it has none for any GPU";
  return fmt::format("it looks for its kpack archives at {}, and there are none",
                     join(code.kpack_globs, " and "));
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

void report_holes(const SimulatedInstall& install, const CoverageRow& row, const PackageFile& first,
                  const std::vector<std::string>& holes, FindingList& findings) {
  const DeviceCode& code = *first.device_code;
  const std::string name = shown_name(row, first);
  std::string message = fmt::format("{} has no {} for {}", name,
                                    row.name.ends_with('/') ? "files" : "device code", join(holes, ", "));
  const size_t lacking = bundles_without(row, holes.front(), install.config.rules);
  if (lacking > 0 && lacking < code.bundle_count)
    message += fmt::format(" in {} of its {} bundles", lacking, code.bundle_count);

  std::vector<std::string> notes = {what_it_has(row, code)};
  if (row.name != first.install_path)
    notes.push_back(fmt::format("it stands for {}, such as {}", count_of(row.files.size(), "per-GPU file"),
                                fs::path(first.archive_path).filename().string()));
  const std::string narrow = how_to_narrow(install, holes, notes);
  std::string help =
      fmt::format("build it for {}, {}or waive it with a reason under `verify: waive_coverage:`",
                  join(holes, ", "), narrow);
  findings.error(std::move(message), std::move(notes), std::move(help));
}

// A kpack split may put a library's archives into a package that this one requires.
bool has_archives_in_dependencies(const SimulatedInstall& install, const PackageFile& library,
                                  const std::string& gpu) {
  const fs::path folder = fs::path(library.install_path).parent_path();
  return std::ranges::any_of(library.device_code->kpack_globs, [&](const std::string& glob) {
    return install.dependencies.files.contains(
        (folder / replace_all(glob, "*", processor_of(gpu))).lexically_normal());
  });
}

// A warning only: its users may install another build of the dependency than this machine has.
void warn_of_holes_in_dependencies(const SimulatedInstall& install, const std::vector<std::string>& targets,
                                   FindingList& findings) {
  const Rules& rules = install.config.rules;
  for (const Binary& binary : install.binaries()) {
    if (binary.is_shipped() || binary.owner == Owner::platform || !install.is_mapped(binary)) continue;
    const auto code = read_device_code(binary.name, binary.content, binary.elf.get(), rules);
    if (!code || !code->kpack_globs.empty()) continue;
    const CoverageRow row = coverage_rows({{binary.library_name(), code.get()}}, rules).front();
    std::vector<std::string> holes;
    for (const std::string& gpu : targets)
      if (has_hole(row, gpu, rules, install.config.verify.waive_coverage)) holes.push_back(gpu);
    if (holes.empty()) continue;
    findings.warning(fmt::format("{}, which {} needs, lacks device code for {}", binary.name,
                                 install.package.name, join(holes, ", ")),
                     {what_it_has(row, *code)}, "make sure that users get a build of it for their GPU");
  }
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

}  // namespace

Check check_coverage(const SimulatedInstall& install) {
  const Rules& rules = install.config.rules;
  const std::vector<std::string> targets = amd_targets(install.subject.gpus);
  const DeviceFiles list = list_device_files(install);
  FindingList findings;
  std::vector<std::string> excused;
  for (const CoverageRow& row : coverage_rows(list.files, rules)) {
    if (row.files.front() >= list.own.size()) continue;
    const PackageFile& first = *list.own[row.files.front()];
    std::vector<std::string> holes;
    for (const std::string& gpu : targets) {
      if (covers(row, gpu, rules) || row.tuning || has_archives_in_dependencies(install, first, gpu))
        continue;
      if (is_excused(row, gpu, rules, install.config.verify.waive_coverage)) {
        excused.push_back(fmt::format("{} in {}", gpu, shown_name(row, first)));
      } else {
        holes.push_back(gpu);
      }
    }
    if (!holes.empty()) report_holes(install, row, first, holes, findings);
    if (targets.empty() && row.bytes_by_target.empty()) {
      findings.warning(shown_name(row, first) + " has no device code", {what_it_has(row, *first.device_code)},
                       "name the GPUs with --gpu to make this an error");
    }
  }

  if (targets.empty()) {
    const std::vector<std::string> covered = covered_targets(install.package, rules);
    return findings.finish("no AMD GPU was asked for" +
                           (covered.empty() ? "" : "; it covers " + join(covered, ", ")));
  }
  warn_of_holes_in_dependencies(install, targets, findings);
  if (list.files.empty() && install.subject.role == Role::application)
    require_some_device_code(install, targets, findings);
  if (list.own.empty()) return findings.finish("it has no device code of its own");
  return findings.finish(join(targets, ", ") + (excused.empty() ? "" : "; waived: " + join(excused, ", ")));
}

}  // namespace rockpack
