// The `data` check. Some libraries cannot work without data files, such as rocBLAS's kernels. Those have to
// lie where the library looks for them. For a library that uses Tensile, each wanted GPU must also have an
// index, and every file that the index names.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/check/finding_list.h"
#include "core/rocm/coverage.h"
#include "core/rocm/gpus.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "core/rocm/target_files.h"
#include "core/rocm/tensile.h"
#include "rpath/sections.h"

namespace rockpack {
namespace {

using Files = std::vector<const InstalledFile*>;

constexpr size_t most_names_shown = 5;
constexpr const char* take_whole =
    "take the library from a complete installation, and leave its data out of `omit:`";

// One item of a library's `required_data`.
struct Need {
  const Binary& library;
  std::string pattern;
  std::vector<std::string> gpus;  // Those that are wanted and not excused.

  bool is_tensile() const {
    return matches_any_glob(rocm_layout().tensile.libraries, library.library_name());
  }
  std::string shown() const { return replace_all(pattern, "*", ""); }
};

// Whether the package's own code names a variable such as ROCBLAS_TENSILE_LIBPATH, and so probably sets it.
// ROCm's libraries do not count, since they name it in order to read it.
bool sets_tensile_variable(const SimulatedInstall& install) {
  return std::ranges::any_of(install.package.files, [&](const PackageFile& file) {
    const bool may_set = file.elf ? !is_rocm_library(file_name_of(file.install_path), install.rules)
                                  : file.executable || file.install_path.ends_with(".py");
    return may_set && file.content.contains(rocm_layout().tensile.variable);
  });
}

// Returns the data's files, or reports that they are missing. Tensile's files may lie elsewhere in the
// package if it points the library at them with a variable.
Files find_data(const SimulatedInstall& install, const Need& need, FindingList& findings) {
  Files files = install.files.under(need.library.beside(need.pattern));
  if (!files.empty()) return files;
  files = install.files.under("*/" + replace_all(need.pattern, "../", ""));
  std::erase_if(files, [](const InstalledFile* file) { return file->shipped == nullptr; });
  if (!files.empty() && need.is_tensile() && sets_tensile_variable(install)) return files;

  std::vector<std::string> notes = {fmt::format(
      "it looks for {} beside itself, and {}", need.shown(),
      need.is_tensile() ? "the first matrix product fails without it" : "does not work without it")};
  if (!files.empty())
    notes.push_back("such files lie elsewhere, as does " + files.front()->shipped->archive_path);
  findings.error_unless_supplied(install.could_install(need.library.beside(need.pattern)),
                                 fmt::format("{}: {} lacks its data, {}", install.package_name(),
                                             need.library.library_name(), need.shown()),
                                 notes, files.empty() ? take_whole : "put them beside the library");
  return {};
}

// Whether the data has files for other GPUs but none for this one. That is left to the coverage check, so
// that it is reported once.
bool is_hole(const Files& files, const std::string& gpu, const Rules& rules) {
  CoverageRow row;
  for (const InstalledFile* file : files)
    if (file->shipped && file->shipped->device_code &&
        file->shipped->device_code->bytes_by_target.size() == 1)
      row.bytes_by_target.insert(*file->shipped->device_code->bytes_by_target.begin());
  return !row.bytes_by_target.empty() && !has_code_for(row, gpu, rules);
}

void check_tensile(const SimulatedInstall& install, const Need& need, const Files& files,
                   FindingList& findings) {
  const Rules& rules = install.rules;
  TensileFolder folder{.always_opened = always_opened_by(need.library.content, need.library.name)};
  for (const InstalledFile* file : files) folder.files[file->path] = [file] { return file->content(); };
  const std::string subject = fmt::format("{}: {}", install.package_name(), need.library.library_name());
  for (const std::string& gpu : need.gpus) {
    if (is_hole(files, gpu, rules)) continue;
    const TensileGaps gaps = find_tensile_gaps(folder, gpu, rules);
    constexpr const char* upgrade =
        "the files that it needs were not looked for; upgrade rockpack, or name the library under `verify: "
        "waive_coverage:`";
    if (!gaps.has_known_names &&
        !read_constants(need.library.content, need.library.name).contains(rocm_layout().tensile.stem)) {
      findings.cannot_judge(
          fmt::format("{} has no index for {} under a name that rockpack knows", subject, gpu), upgrade);
    } else if (!gaps.has_index) {
      findings.error(fmt::format("{} has no index of its kernels for {}", subject, gpu),
                     {fmt::format("it looks in {} for a file such as {}", need.shown(),
                                  replace_all(rocm_layout().tensile.lazy_index, "*", processor_of(gpu)))},
                     take_whole);
    } else if (!gaps.damaged.empty()) {
      findings.error(fmt::format("{} has a damaged index of its kernels for {}", subject, gpu), gaps.damaged,
                     take_whole);
    } else if (!gaps.missing.empty()) {
      findings.error(fmt::format("{} lacks {} of {} that it opens for {}", subject,
                                 count_of(gaps.missing.size(), "file"), need.shown(), gpu),
                     first_few(gaps.missing, most_names_shown), take_whole);
    } else if (!gaps.has_known_index) {
      findings.cannot_judge(fmt::format("{} has its index for {} in a form that rockpack does not read, {}",
                                        subject, gpu, join(gaps.unknown, " and ")),
                            upgrade);
    } else if (!gaps.unknown.empty()) {
      findings.warning(fmt::format("{} has an index in a form that rockpack does not read, {}", subject,
                                   join(gaps.unknown, " and ")),
                       {"the files that it names were not looked for"}, "");
    }
  }
}

}  // namespace

std::string check_data(const SimulatedInstall& install, FindingList& findings) {
  if (install.subject.lacks_device_packages()) return "it is judged with each device package";
  const Rules& rules = install.rules;
  const std::vector<std::string> wanted = install.wanted_targets();

  std::vector<std::string> checked;
  for (const Binary& binary : install.binaries()) {
    if (binary.owner != Binary::Owner::package || binary.elf->is_stub()) continue;
    for (const std::string& pattern : rule_for_library(binary.library_name(), rules).required_data) {
      const CoverageRow row = row_for_data(binary.beside(pattern));
      Need need{binary, pattern, wanted};
      std::erase_if(need.gpus, [&](const std::string& gpu) { return is_excused(row, gpu, install.terms); });
      if (wanted.empty() ? waiver_for_hole(row, "", install.terms) != nullptr : need.gpus.empty()) continue;
      checked.push_back(need.shown());
      const Files files = find_data(install, need, findings);
      if (need.is_tensile() && !files.empty()) check_tensile(install, need, files, findings);
    }
  }
  return checked.empty() ? "no library needs any" : join(checked, ", ");
}

}  // namespace rockpack
