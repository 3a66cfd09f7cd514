// What would work on the build machine and fail on another.
#include <fmt/core.h>

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "core/check/finding_list.h"
#include "formats/manylinux.h"
#include "rpath/origin.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

using Owner = Binary::Owner;

bool holds_an_external(const SimulatedInstall& install, const fs::path& folder) {
  return std::ranges::any_of(install.subject.externals, [&](const External& external) {
    std::error_code missing;
    return fs::equivalent(external.found_at.parent_path(), folder, missing);
  });
}

std::vector<const PackageFile*> linked_files(const Package& package) {
  std::vector<const PackageFile*> files;
  for (const PackageFile& file : package.files)
    if (file.elf && file.link_target.empty() &&
        (file.elf->is_dynamic() || file.elf->kind == ElfKind::static_executable))
      files.push_back(&file);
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

// A module need not link to libc, and then only its name tells. One with a twin for glibc is never imported.
bool needs_musl(const PackageFile& file, const std::vector<const PackageFile*>& files) {
  const auto is_musl = [](const std::string& name) {
    return matches_any_glob({"libc.musl-*", "*ld-musl-*"}, name);
  };
  if (is_musl(file.elf->interpreter) || std::ranges::any_of(file.elf->needed, is_musl)) return true;
  return matches_glob("*-linux-musl*.so", file.install_path) &&
         std::ranges::count(files, replace_all(file.install_path, "-linux-musl", "-linux-gnu"),
                            &PackageFile::install_path) == 0;
}

void check_tag(const Package& package, std::vector<const PackageFile*> files, FindingList& findings) {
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
  std::erase_if(files,
                [&](const PackageFile* file) { return architecture_name(*file->elf) != architecture; });
  if (files.empty()) {
    findings.error(fmt::format("{} is for {}, but the package's platform is {}", first.archive_path,
                               architecture_name(*first.elf), tag),
                   {}, "have `rockpack build` choose the platform");
    return;
  }

  const auto musl =
      std::ranges::find_if(files, [&](const PackageFile* file) { return needs_musl(*file, files); });
  if (musl != files.end() && platform.libc == Libc::glibc) {
    findings.error(fmt::format("{} is built for musl, but {} is for glibc", (*musl)->archive_path, tag), {},
                   "build it with glibc, which ROCm needs as well, or leave it out with `omit:`");
  }

  const PlatformNeeds needs = needs_of(files, architecture);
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

}  // namespace

Check check_rpaths(const SimulatedInstall& install) {
  FindingList findings;
  for (const Binary& binary : install.binaries()) {
    if (binary.owner != Owner::package) continue;
    for (const std::string& folder :
         split(binary.elf->runpath.value_or(binary.elf->rpath.value_or("")), ":")) {
      if (is_relative_to_origin(folder) || holds_an_external(install, folder)) continue;
      const bool absolute = folder.starts_with('/');
      findings.error(
          fmt::format("{} has the {} RPATH {}", binary.name, absolute ? "absolute" : "relative", folder),
          {absolute ? "it would load whatever a user's machine has in that folder"
                    : "it would load from wherever the program is started"},
          "make it relative to $ORIGIN, as `rockpack build` does");
    }
  }
  return findings.finish("all are relative to $ORIGIN");
}

Check check_stacks(const SimulatedInstall& install) {
  FindingList findings;
  for (const Binary& binary : install.binaries()) {
    if (binary.owner != Owner::package || !binary.elf->executable_stack) continue;
    std::string message = binary.name + " asks for an executable stack";
    std::string help = "link it with -Wl,-z,noexecstack, or run `rockpack elf --clear-execstack` on it";
    if (binary.elf->kind == ElfKind::shared_library) {
      findings.error(std::move(message), {"glibc refuses to open such a library from 2.41 on"},
                     std::move(help));
    } else {
      findings.warning(std::move(message), {}, std::move(help));
    }
  }
  return findings.finish("no library asks for an executable stack");
}

Check check_platform(const SimulatedInstall& install) {
  FindingList findings;
  const std::vector<const PackageFile*> files = linked_files(install.package);
  if (!files.empty()) check_tag(install.package, files, findings);
  return findings.finish(install.package.platform.text);
}

Check check_file_list(const SimulatedInstall& install) {
  FindingList findings;
  for (const std::string& problem : install.subject.archive_problems)
    findings.error(problem, {}, "build the archive again, and change nothing in it afterwards");

  std::map<std::string_view, const PackageFile*> by_install_path;
  for (const PackageFile& file : install.package.files) {
    const auto [other, is_new] = by_install_path.emplace(file.install_path, &file);
    if (is_new) continue;
    findings.error(fmt::format("{} and {} are both installed as {}", other->second->archive_path,
                               file.archive_path, file.install_path),
                   {}, "leave one of them out");
  }
  return findings.finish(count_of(install.package.files.size(), "file"));
}

}  // namespace rockpack
