// The `coverage` check. With --gpu, everything that holds device code has to hold some for each of those
// GPUs. Without it, the libraries only have to have some GPU in common. The unit that is judged is a
// CoverageRow: a file, or a folder of per-GPU files.
#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/check/device_files.h"
#include "core/check/finding_list.h"
#include "core/check/hip_release.h"
#include "core/rocm/gpus.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "core/rocm/splitting.h"
#include "core/rocm/target_files.h"

namespace rockpack {
namespace {

// A row whose first file belongs to the package itself, with what is needed to report on it.
struct OwnRow {
  CoverageRow row;
  const PackageFile* first = nullptr;
  std::string name;    // For messages.
  std::string origin;  // The system or conda package that it was taken from, if that is known.
  // It comes from ROCm or another project, so the author cannot simply compile it for another GPU.
  bool is_taken = false;
};

OwnRow describe_row(const SimulatedInstall& install, const CoverageRow& row, const PackageFile& first) {
  const Rules& rules = install.rules;
  OwnRow own{row, &first, install.shown_path(first)};
  if (row.is_byte_arrays) {
    if (row.name != first.archive_path) own.name = file_name_of(row.name);
  } else if (row.name != first.install_path) {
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

// The rows of the package's own files. The siblings' files go into the rows too, since a sibling may hold the
// data of one of the package's libraries. The package's files come first in the list, which is how its rows
// are recognized.
std::vector<OwnRow> own_rows(const SimulatedInstall& install) {
  DeviceFiles list;
  std::vector<const PackageFile*> own;
  for (const std::vector<PackageFile>* files : {&install.subject.other_gpus_files, &install.package.files})
    for (const PackageFile& file : *files)
      if (file.device_code) own.push_back(&file);
  for (const PackageFile& file : install.subject.other_gpus_files)
    list.add(file.install_path, file.device_code);
  list.add_packages(install);
  std::vector<OwnRow> rows;
  for (const CoverageRow& row : coverage_rows(list.files, install.rules))
    if (row.files.front() < own.size()) rows.push_back(describe_row(install, row, *own[row.files.front()]));
  for (const CoverageRow& row : byte_array_rows(install.package, install.rules))
    rows.push_back(describe_row(install, row, install.package.files[row.files.front()]));
  return rows;
}

std::string what_it_has(const OwnRow& own) {
  if (own.row.is_byte_arrays) return "its byte arrays have " + targets_of(own.row);
  const std::vector<std::string>& archives = own.first->device_code->kpack_globs;
  if (archives.empty() || !own.row.bytes_by_target.empty()) {
    // Device packages are made only for the named GPUs, so the code for any other is not seen here.
    const bool is_split = !own.first->device_code->split_build.empty();
    return (is_split ? "of the GPUs that you named, it has " : "it has ") + targets_of(own.row);
  }
  return fmt::format("it looks for its kpack archives at {}, and {}", join(archives, " and "),
                     own.row.files.size() > 1 ? "they hold only other libraries' code" : "there are none");
}

std::string what_it_lacks(const OwnRow& own, const std::string& gpu, const Rules& rules) {
  std::string text = fmt::format("{} has no {} for {}", own.name,
                                 own.row.name.ends_with('/') ? "files" : "device code", gpu);
  if (own.row.is_byte_arrays)
    return text + (has_code_for(own.row, gpu, rules) ? " in some" : " in any") + " of its byte arrays";
  if (!has_code_for(own.row, gpu, rules)) return text;
  size_t bundles = 0;
  for (const auto& [targets, count] : own.row.bundles_by_targets) bundles += count;
  return text + fmt::format(" in {} of its {} bundles", bundles_without(own.row, gpu, rules), bundles);
}

// Returns advice on a --gpu that leaves out the holes. Also adds a note for each family that has a hole.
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
    if (spec.kind != GpuSpec::Kind::family) continue;
    by_family = true;
    notes.push_back(fmt::format("{} needs each of its members: {}", spec.name, join(spec.targets, ", ")));
  }
  if (!narrowed.empty()) return fmt::format("narrow the GPUs with --gpu {}, ", join(narrowed, ","));
  return by_family ? "name only the GPUs that it has with --gpu, " : "";
}

void report_hole(const SimulatedInstall& install, const std::string& gpu, std::vector<const OwnRow*> rows,
                 const std::vector<std::string>& all_holes, FindingList& findings) {
  const Rules& rules = install.rules;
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
      std::ranges::all_of(rows, [&](const OwnRow* own) { return is_partial_hole(own->row, gpu, rules); });
  findings.error(std::move(message), std::move(notes),
                 fmt::format("{}, {}or waive it with a reason under `verify: waive_coverage:`{}",
                             join(remedies, " and "), narrow, is_partial ? ", with `partial: true`" : ""));
}

// A library's kpack archives may cover a GPU between them, and still fail there: an older HIP opens only the
// most specific archive for the GPU, and does not fall back to the others.
void check_archive_choice(const SimulatedInstall& install, const std::vector<OwnRow>& rows,
                          const std::vector<std::string>& targets, FindingList& findings) {
  const MajorMinor fixed = rocm_layout().hip.kpack_falls_back_since;
  const std::optional<HipRuntime> hip = installed_hip_runtime(install);
  if (hip && hip->earliest >= fixed) return;
  // If HIP's exact release is not known, it may be new enough to fall back, so this is only a warning.
  const auto report = hip && hip->latest >= fixed ? &FindingList::warning : &FindingList::error;
  for (const OwnRow& own : rows) {
    for (const std::string& gpu : targets) {
      const std::string archive = incomplete_archive(own.row, gpu, install.rules);
      if (archive.empty() || !covers(own.row, gpu, install.rules) ||
          waiver_for_hole(own.row, gpu, install.terms))
        continue;
      (findings.*report)(
          fmt::format("{}: the kpack archive for {} lacks {} of {}", install.package_name(), archive,
                      count_of(own.row.lacking_by_archive.at(archive), "bundle"), own.name),
          {fmt::format("another archive has that code, but on {} a HIP before {} opens only this one", gpu,
                       to_string(fixed))},
          "build all that shares the archives for the same targets, features included, or waive it with a "
          "reason under `verify: waive_coverage:`");
    }
  }
}

void require_some_gpu_code(const SimulatedInstall& install, const std::vector<std::string>& targets,
                           FindingList& findings) {
  std::string message =
      fmt::format("{} is built for {}, but has no device code, and nor has anything that it needs",
                  install.package_name(), join(targets, ", "));
  const std::vector<std::string> notes = {"a build that did not find HIP often falls back to the CPU"};
  const std::string help = fmt::format(
      "build it with --offload-arch={}, give --python the environment of the requirement that has its "
      "kernels, or give it `gpus: []` if it needs no GPU",
      processor_of(targets.front()));
  // A requirement that is not installed here may have the kernels. A package with no native code could use
  // those of any requirement. Native code could use only those of a library that it needs and that was not
  // found.
  std::vector<std::string> suppliers =
      install.scopes().empty() ? install.dependencies.absent : std::vector<std::string>();
  for (const Scope& scope : install.scopes())
    for (const Unreached& unreached : scope.unreached)
      if (suppliers.empty()) suppliers = unreached.suppliers;
  const auto is_meant = [](const Waiver& waiver) {
    return waiver.check == "coverage" && waiver.subject == "*";
  };
  if (!install.terms.find_waiver(Waiver::Kind::finding, is_meant))
    findings.error_unless_supplied(suppliers, std::move(message), notes, help);
}

// A sibling with a `gpus:` of its own may be built for fewer GPUs than the package that needs it.
void check_siblings_gpus(const SimulatedInstall& install, const std::vector<std::string>& targets,
                         FindingList& findings) {
  for (const Package* sibling : install.subject.siblings) {
    if (!has_kernels(*sibling) || has_code_file(*sibling)) continue;
    const std::vector<std::string> its =
        sibling->gpus.empty() ? covered_targets(*sibling, install.terms) : amd_targets(sibling->gpus);
    std::vector<std::string> lacking = targets;
    std::erase_if(lacking, [&](const std::string& gpu) {
      return is_member({.targets = its}, with_default_xnack(gpu), install.rules) ||
             waiver_for_hole({.name = sibling->name}, gpu, install.terms);
    });
    if (lacking.empty()) continue;
    findings.error(fmt::format("{} needs {}, which is not built for {}", install.package_name(),
                               sibling->name, join(lacking, ", ")),
                   {}, "give both the same `gpus:`, or name the package under `verify: waive_coverage:`");
  }
}

// Whether some GPU is covered by every row. covered_targets() returns only GPUs that the rules know, so the
// targets in the code itself are tried as well.
bool shares_a_gpu(const std::vector<CoverageRow>& rows, const Terms& terms) {
  const auto all_cover = [&](const auto& code) {
    return std::ranges::none_of(rows,
                                [&](const CoverageRow& row) { return has_hole(row, code.first, terms); });
  };
  return std::ranges::any_of(rows.front().bytes_by_target, all_cover) ||
         !covered_targets(rows, terms).empty();
}

// Even if no GPU was asked for, the libraries that are loaded together must have one in common. So must all
// of the package's own libraries, apart from those whose path names a GPU. They are the last group below,
// which has no root.
void require_a_common_gpu(const SimulatedInstall& install, FindingList& findings) {
  std::map<std::string, CoverageRow> rows;
  for (const CoverageRow& row : installed_coverage(install)) rows[row.name] = row;
  std::set<std::vector<std::string>> seen;
  std::vector<Scope> groups = install.scopes();
  groups.emplace_back();
  for (const Binary& binary : install.binaries())
    if (binary.owner == Binary::Owner::package && targets_in_path(binary.install_path, install.rules).empty())
      groups.back().files.push_back(&binary);
  bool has_failed = false;
  for (const Scope& scope : groups) {
    if (!scope.root && has_failed) break;
    std::vector<CoverageRow> loaded;
    std::vector<std::string> notes;
    std::vector<std::string> suppliers;
    for (const Binary* binary : scope.files) {
      const auto row = rows.find(binary->install_path);
      if (row == rows.end() || waiver_for_hole(row->second, "", install.terms)) continue;
      loaded.push_back(row->second);
      notes.push_back(binary->name + " has " + targets_of(row->second));
      if (row->second.bytes_by_target.empty()) suppliers = install.could_install(binary->install_path);
    }
    if (loaded.empty() || !seen.insert(notes).second || shares_a_gpu(loaded, install.terms)) continue;
    has_failed = true;
    findings.error_unless_supplied(
        suppliers,
        fmt::format("{}: no GPU can run {}", install.package_name(),
                    !scope.root         ? "all of its libraries"
                    : loaded.size() > 1 ? "all that is loaded with " + scope.root->name
                                        : scope.root->name),
        notes,
        "build them for the same GPUs, or waive a library with a reason under `verify: waive_coverage:`");
  }
}

}  // namespace

std::string check_coverage(const SimulatedInstall& install, FindingList& findings) {
  if (install.subject.lacks_device_packages()) return "it is judged with each device package";
  const Rules& rules = install.rules;
  const std::vector<std::string> targets = amd_targets(install.subject.gpus);
  const std::vector<OwnRow> rows = own_rows(install);
  std::vector<std::string> excused;
  std::vector<std::string> holes;
  std::map<std::string, std::vector<const OwnRow*>> rows_by_hole;
  for (const std::string& gpu : targets) {
    for (const OwnRow& own : rows) {
      if (covers(own.row, gpu, rules) || own.row.tuning) continue;
      if (is_excused(own.row, gpu, install.terms)) {
        excused.push_back(fmt::format("{} in {}{}", gpu, own.name, own.row.qualifier()));
      } else {
        add_once(holes, gpu);
        rows_by_hole[gpu].push_back(&own);
      }
    }
  }
  for (const std::string& gpu : holes) report_hole(install, gpu, rows_by_hole[gpu], holes, findings);
  check_archive_choice(install, rows, install.wanted_targets(), findings);
  check_dependency_coverage(install, targets, findings);

  if (targets.empty()) {
    require_a_common_gpu(install, findings);
    const std::vector<std::string>& covered = install.facts.targets;
    return "no AMD GPU was asked for" + (covered.empty() ? "" : "; it covers " + join(covered, ", "));
  }
  check_siblings_gpus(install, targets, findings);
  if (install.subject.role == Role::application && install.facts.gpu_route == GpuRoute::none)
    require_some_gpu_code(install, targets, findings);
  if (!install.package.has_device_code()) return "it has no device code of its own";
  return join(targets, ", ") + (excused.empty() ? "" : "; waived: " + join(excused, ", "));
}

}  // namespace rockpack
