// The `one runtime`, `code objects` and `hip headers` checks. A package and its requirements may hold only
// one copy of each ROCm library, and their HIP has to be new enough for the device code and the headers that
// come with it.
#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/check/finding_list.h"
#include "core/check/hip_release.h"
#include "core/rocm/gpus.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "core/rocm/rules.h"

namespace rockpack {
namespace {

// Whether some wanted GPU has only generic code to run. If no GPU is wanted, whether all of the code is
// generic.
bool counts_on_generic_code(const DeviceCode& code, const std::vector<std::string>& wanted,
                            const Rules& rules) {
  const auto has = [&](bool generic, const std::string& gpu) {
    return std::ranges::any_of(code.bytes_by_target, [&](const auto& item) {
      return processor_of(item.first).ends_with("-generic") == generic &&
             (gpu.empty() || code_runs_on(item.first, gpu, rules));
    });
  };
  const auto has_only_generic = [&](const std::string& gpu) { return has(true, gpu) && !has(false, gpu); };
  return wanted.empty() ? has_only_generic("") : std::ranges::any_of(wanted, has_only_generic);
}

// The features of this code that only some HIP releases can load.
std::vector<const RocmLayout::DeviceCodeKind*> kinds_of(const DeviceCode& code,
                                                        const SimulatedInstall& install) {
  const bool generic = counts_on_generic_code(code, amd_targets(install.subject.gpus), install.rules);
  std::vector<const RocmLayout::DeviceCodeKind*> kinds;
  std::set<std::string> features;
  for (const RocmLayout::DeviceCodeKind& kind : rocm_layout().device_code) {
    const bool fits = code.code_object_version >= kind.from_version && (generic || !kind.generic) &&
                      (code.compressed || !kind.compressed);
    if (fits && features.insert(kind.feature).second) kinds.push_back(&kind);
  }
  return kinds;
}

// `copies` are all the installed copies of one library, of any version. If none is in the package or a
// sibling, only those that the package loads count. Even then, a single requirement may hold several and link
// to them all, since that is its own affair.
void check_copies(const SimulatedInstall& install, const std::string& stem, std::vector<const Binary*> copies,
                  FindingList& findings) {
  const bool is_shipped = std::ranges::any_of(copies, &Binary::is_shipped);
  if (!is_shipped) std::erase_if(copies, [&](const Binary* copy) { return !install.is_mapped(*copy); });
  const auto is_loaded_by_firsts_owner = [&](const Binary* copy) {
    const auto& files = install.dependencies.files;
    return std::ranges::any_of(install.binaries(), [&](const Binary& user) {
      return user.owner == Binary::Owner::dependency && install.is_mapped(user) &&
             files.at(user.install_path).owner == files.at(copies.front()->install_path).owner &&
             std::ranges::count(user.elf->needed, copy->elf->soname) > 0 &&
             files.at(copy->install_path).owner == files.at(user.install_path).owner;
    });
  };
  if (!is_shipped && std::ranges::all_of(copies, is_loaded_by_firsts_owner)) return;
  std::vector<std::string> names;
  std::vector<std::string> paths;
  for (const Binary* copy : copies) {
    names.push_back(copy->name);
    paths.push_back(copy->install_path);
  }
  for (const External& external : install.subject.externals)
    if (is_shipped && external.name.starts_with(stem + "."))
      add_once(names, external.name + " from the system");
  if (names.size() < 2) return;
  std::string title = stem;
  for (const RocmLayout::Runtime& runtime : rocm_layout().runtimes)
    if (runtime.library == stem) title = runtime.title;
  findings.error_unless_waived(
      paths, fmt::format("there are {} copies of {}: {}", names.size(), title, join(names, ", ")),
      {"a process that needs both gets one of another build, or two that each keep their own state"},
      "keep one, under its SONAME; with --runtime depend, packages share it");
}

}  // namespace

std::string check_code_objects(const SimulatedInstall& install, FindingList& findings) {
  const std::optional<HipRuntime> runtime = installed_hip_runtime(install);
  if (!runtime) return "it brings no HIP runtime";
  const bool reads_kpack = std::ranges::any_of(runtime->binary->elf->needed, [](const std::string& name) {
    return unhashed_name(name).starts_with(rocm_layout().hip.kpack_reader);
  });
  for (const PackageFile& file : install.package.files) {
    // A code file is judged together with its host package, since other files may have the code that it
    // lacks.
    if (!file.device_code || file.device_code->kind == DeviceCode::Kind::code_file) continue;
    if (file.device_code->kind == DeviceCode::Kind::kpack_reference && !reads_kpack) {
      findings.error(
          file.archive_path + " has its code in kpack archives, which its HIP runtime cannot load",
          {fmt::format("{}, and does not link {}", runtime->describe(), rocm_layout().hip.kpack_reader)},
          "take the library and the runtime from one ROCm, with --rocm");
    }
    for (const RocmLayout::DeviceCodeKind* kind : kinds_of(*file.device_code, install)) {
      if (runtime->latest >= kind->since) continue;
      findings.error(
          fmt::format(
              "{} has {}, which its HIP runtime cannot load", file.archive_path,
              replace_all(kind->what, "{version}", std::to_string(file.device_code->code_object_version))),
          {fmt::format("{}; this needs HIP {}", runtime->describe(), to_string(kind->since))},
          fmt::format("build it {}, or point --rocm at the ROCm that you built with", kind->avoid));
    }
  }
  return runtime->describe();
}

std::string check_hip_headers(const SimulatedInstall& install, FindingList& findings) {
  const std::optional<HipRuntime> runtime = installed_hip_runtime(install);
  if (!runtime) return "it brings no HIP runtime";
  size_t count = 0;
  for (const Package* package : install.subject.packages()) {
    if (package != &install.package && runtime->binary->owner != Binary::Owner::package) continue;
    for (const PackageFile& file : package->files) {
      if (!file.install_path.ends_with("/" + rocm_layout().hip.version_header)) continue;
      const std::optional<MajorMinor> release = release_of_hip_header(file.content);
      count += release.has_value();
      if (!release || *release <= runtime->latest) continue;
      findings.error(
          fmt::format("{} is from HIP {}, which is newer than the runtime", file.archive_path,
                      to_string(*release)),
          {runtime->describe(), "code that is compiled against it at run time may call what is not there"},
          "take the headers and the runtime from one ROCm");
    }
  }
  return count == 0 ? "it has no HIP headers" : "none is newer than the runtime";
}

std::string check_one_runtime(const SimulatedInstall& install, FindingList& findings) {
  std::map<std::string, std::vector<const Binary*>> by_stem;
  for (const Binary& binary : install.binaries()) {
    const std::string name = binary.library_name();
    if (!binary.install_path.empty() && !binary.elf->is_stub() && is_rocm_library(name, builtin_rules()))
      by_stem[name.substr(0, name.find(".so") + 3)].push_back(&binary);
  }
  for (const auto& [stem, copies] : by_stem) check_copies(install, stem, copies, findings);
  for (const Binary& binary : install.binaries())
    if (binary.owner == Binary::Owner::package && is_hip_runtime(binary.elf->soname) &&
        binary.library_name() != binary.elf->soname)
      findings.warning(
          binary.name + " is renamed, so beside any other package with HIP it is a second runtime", {},
          "have `rockpack build` bundle it, which keeps its SONAME");
  return "no second copy of a ROCm library";
}

}  // namespace rockpack
