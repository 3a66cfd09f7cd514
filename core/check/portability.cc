// What would work on the build machine and fail on another.
#include <fmt/core.h>

#include <algorithm>

#include "base/glob.h"
#include "base/text.h"
#include "core/check/finding_list.h"
#include "formats/host_paths.h"
#include "rpath/origin.h"

namespace rockpack {
namespace {

using Owner = Binary::Owner;

// This machine need not have the folder, if it is one that a user's could.
bool leads_to_an_external(const SimulatedInstall& install, const Binary& binary, const fs::path& folder) {
  const auto is_external = [&](const std::string& name) { return install.is_external(name); };
  const auto is_named = [&](const External& external) {
    return binary.content.contains(glob_prefix(external.name));
  };
  if (is_install_path(folder.lexically_normal()) &&
      (std::ranges::any_of(binary.elf->needed, is_external) ||
       std::ranges::any_of(install.subject.externals, is_named)))
    return true;
  return std::ranges::any_of(install.subject.externals, [&](const External& external) {
    std::error_code missing;
    return fs::equivalent(external.found_at.parent_path(), folder, missing);
  });
}

}  // namespace

Check check_rpaths(const SimulatedInstall& install) {
  FindingList findings;
  for (const Binary& binary : install.binaries()) {
    if (binary.owner != Owner::package) continue;
    if (const std::string& loader = binary.elf->interpreter;
        binary.elf->kind == ElfKind::executable && !is_system_path(loader)) {
      findings.error(fmt::format("{} is started by {}, which a user's machine lacks", binary.name, loader),
                     {},
                     "link it for the system's loader, or change that with `rockpack elf --set-interpreter`");
    }
    const PackageFile installed{.install_path = binary.install_path, .content = binary.content};
    bool follows_own_folder = false;
    for (const std::string& folder : split(binary.elf->search_path(), ":")) {
      const bool is_own = is_relative_to_origin(folder) || is_install_prefix(folder, installed);
      follows_own_folder |= is_own;
      if (is_own || leads_to_an_external(install, binary, folder)) continue;
      const bool absolute = folder.starts_with('/');
      // Conda's builders leave their compiler's folder after the prefix, where the loader finds nothing.
      const bool is_leftover =
          absolute && follows_own_folder && install.package.dependencies == DependencyKind::conda;
      (findings.*(is_leftover ? &FindingList::warning : &FindingList::error))(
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
