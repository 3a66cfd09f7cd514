// The `platform` check. A manylinux tag, or a conda package's __glibc requirement, promises that every native
// file runs on such a system: its architecture, its libc and the symbol versions that it needs.
#include <fmt/core.h>

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "core/check/finding_list.h"
#include "core/rocm/libraries.h"
#include "formats/manylinux.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

std::vector<const PackageFile*> linked_files(const Package& package) {
  std::vector<const PackageFile*> files;
  for (const PackageFile& file : package.files)
    if (file.elf && file.link_target.empty() && file.elf->is_linked()) files.push_back(&file);
  return files;
}

PlatformNeeds needs_of(const std::vector<const PackageFile*>& files, const std::string& architecture) {
  std::vector<NativeFile> binaries(files.size());
  parallel_for(files.size(), [&](size_t i) {
    const PackageFile& file = *files[i];
    const auto imports =
        file.elf->is_dynamic() ? read_imports(file.content, file.archive_path) : std::vector<DynamicSymbol>();
    binaries[i] = native_file(file.archive_path, *file.elf, imports, [](const std::string&) { return true; });
  });
  return platform_needs(binaries, architecture);
}

// An extension module need not link to libc, and then only its suffix shows that it is for musl. Such a
// module is harmless if a build for glibc lies beside it, since Python imports that one.
bool needs_musl(const PackageFile& file, const std::vector<const PackageFile*>& files) {
  const auto is_musl = [](const std::string& name) {
    return matches_any_glob({"libc.musl-*", "*ld-musl-*"}, name);
  };
  if (is_musl(file.elf->interpreter) || std::ranges::any_of(file.elf->needed, is_musl)) return true;
  return matches_glob("*-linux-musl*.so", file.install_path) &&
         std::ranges::count(files, replace_all(file.install_path, "-linux-musl", "-linux-gnu"),
                            &PackageFile::install_path) == 0;
}

// Reports files that need more than the x86-64 baseline, and removes those obstacles from `needs`. Whole
// distributions are built for x86-64-v2, so a wheel that needs no more than that gets only a warning.
void check_x86_levels(const SimulatedInstall& install, PlatformNeeds& needs, FindingList& findings) {
  const Platform& platform = install.package.platform;
  const auto worst = std::ranges::max_element(needs.obstacles, {}, &TagObstacle::x86_level);
  const auto accepts = [&](const Waiver& waiver) {
    return (waiver.check == "platform" || waiver.check == x86_level_waiver) &&
           names_file(waiver.subject, worst->file);
  };
  if (worst != needs.obstacles.end() && worst->x86_level > 1 && platform.libc == Libc::glibc &&
      !install.terms.find_waiver(Waiver::Kind::finding, accepts)) {
    std::string message =
        fmt::format("{} needs {}, which {} does not promise", worst->file, worst->need, platform.text);
    const std::string help = "build it for the baseline, or ";
    if (platform.kind != Platform::Kind::manylinux) {
      findings.warning(
          std::move(message), {},
          fmt::format("{}in conda depend on _x86_64-microarch-level >={}", help, worst->x86_level));
    } else {
      (findings.*(worst->x86_level > 2 ? &FindingList::error : &FindingList::warning))(
          std::move(message), {}, help + "accept that with the wheel option `check_isa: false`");
    }
  }
  std::erase_if(needs.obstacles, [](const TagObstacle& each) { return each.x86_level > 1; });
}

// Whether this platform's Python would try to import a file that is for another architecture. A suffix such
// as .cpython-311-i386-linux-gnu.so is harmless, since it keeps the wrong Pythons away from the module.
bool is_foreign_module(const PackageFile& file, const SimulatedInstall& install) {
  return install.facts.modules.contains(file.archive_path) &&
         matches_any_glob({"*.abi3*.so", "*-" + install.package.platform.architecture + "-linux-*.so"},
                          file.archive_path);
}

void check_tag(const SimulatedInstall& install, std::vector<const PackageFile*> files,
               FindingList& findings) {
  const Package& package = install.package;
  const PackageFile& first = *files.front();
  const Platform& platform = package.platform;
  const std::string& tag = platform.text;
  const std::string& architecture = platform.architecture;
  if (platform.kind == Platform::Kind::pure) {
    findings.error(
        fmt::format("{} is native code, but the package's platform is {}", first.archive_path, tag), {},
        "build the package for one platform");
  }
  if (architecture.empty()) return;
  // A package may carry files for other architectures as data. They are an error only if Python would import
  // one, or if the package has nothing for its own architecture.
  const auto foreign = std::ranges::stable_partition(
      files, [&](const PackageFile* file) { return architecture_name(*file->elf) == architecture; });
  for (const PackageFile* file : foreign) {
    const bool is_all_there_is =
        foreign.size() == files.size() && !is_32bit_form_of(*file->elf, architecture);
    if (!is_all_there_is && !is_foreign_module(*file, install)) continue;
    findings.error(fmt::format("{} is for {}, but the package's platform is {}", file->archive_path,
                               architecture_name(*file->elf), tag),
                   {}, "have `rockpack build` choose the platform");
    return;
  }
  files.erase(foreign.begin(), foreign.end());

  const auto musl =
      std::ranges::find_if(files, [&](const PackageFile* file) { return needs_musl(*file, files); });
  if (musl != files.end() && platform.libc == Libc::glibc) {
    findings.error(fmt::format("{} is built for musl, but {} is for glibc", (*musl)->archive_path, tag), {},
                   "build it with glibc, which ROCm needs as well, or leave it out with `omit:`");
  }

  PlatformNeeds needs = needs_of(files, architecture);
  check_x86_levels(install, needs, findings);
  if (platform.kind == Platform::Kind::manylinux) {
    const std::vector<TagObstacle> obstacles =
        obstacles_to(needs, to_string(ManylinuxTag{platform.libc_version.minor, architecture}));
    if (obstacles.empty()) return;
    findings.error(fmt::format("{} needs {}, which {} does not promise", obstacles.front().file,
                               obstacles.front().need, tag),
                   {"the lowest tag that fits is " + needs.tag},
                   "use that tag, or build on a system as old as the one that you want");
  } else if (platform.libc == Libc::glibc && parse_major_minor(needs.glibc) > platform.libc_version) {
    findings.error(fmt::format("{} claims to run on glibc {}, but its files need {}", package.name,
                               platform.glibc(), needs.glibc),
                   {}, fmt::format("require __glibc >={}, or build on an older system", needs.glibc));
  }
}

// Warns if a sibling needs a newer glibc than the package. On a system in between, the installer accepts the
// package, and then finds no build of the sibling.
void check_siblings(const SimulatedInstall& install, FindingList& findings) {
  const Package& package = install.package;
  for (const Package* sibling : install.subject.siblings) {
    const Platform& theirs = sibling->platform;
    if (package.platform.kind != Platform::Kind::manylinux ||
        theirs.libc_version <= package.platform.libc_version)
      continue;
    findings.warning(
        fmt::format("{} is tagged {}, but needs {}, which is tagged {}", package.name, package.platform.text,
                    sibling->name, theirs.text),
        {fmt::format("it cannot be installed with a glibc older than {}", theirs.glibc())},
        fmt::format(
            "build {} on an older system, or give this wheel that `platform` with `only_platform: true`",
            sibling->name));
  }
}

}  // namespace

std::string check_platform(const SimulatedInstall& install, FindingList& findings) {
  if (const std::vector<const PackageFile*> files = linked_files(install.package); !files.empty()) {
    check_tag(install, files, findings);
    check_python_tags(install, findings);
    check_siblings(install, findings);
  }
  return install.package.platform.text;
}

}  // namespace rockpack
