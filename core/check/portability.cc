// The `rpaths`, `stacks` and `file list` checks, which find what works on the build machine and fails once
// the package is installed on another.
#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/glob.h"
#include "base/text.h"
#include "core/check/finding_list.h"
#include "core/rocm/libraries.h"
#include "formats/absolute_paths.h"
#include "rpath/origin.h"

namespace rockpack {
namespace {

using Owner = Binary::Owner;

// Whether an RPATH entry is there to find a library that is left to the user. The folder need not exist on
// this machine, provided that it is a usual place to install software, such as one in /opt.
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

std::string check_rpaths(const SimulatedInstall& install, FindingList& findings) {
  std::vector<std::string> with_runpath;
  for (const Binary& binary : install.binaries()) {
    if (binary.owner != Owner::package) continue;
    if (const std::string& loader = binary.elf->interpreter;
        binary.elf->kind == ElfKind::executable && !is_system_path(loader)) {
      findings.error(fmt::format("{} is started by {}, which a user's machine lacks", binary.name, loader),
                     {},
                     "link it for the system's loader, or change that with `rockpack elf --set-interpreter`");
    }
    const auto is_bundled_rocm = [&](const std::string& name) {
      return is_rocm_library(name, install.rules) && install.by_file_name().contains(name);
    };
    if (binary.elf->runpath && std::ranges::any_of(binary.elf->needed, is_bundled_rocm))
      with_runpath.push_back("in " + binary.name);
    const PackageFile installed{.install_path = binary.install_path, .content = binary.content};
    bool follows_own_folder = false;
    for (const std::string& folder : split(binary.elf->search_path(), ":")) {
      const bool is_own = is_relative_to_origin(folder) || is_install_prefix(folder, installed);
      follows_own_folder |= is_own;
      if (is_own || leads_to_an_external(install, binary, folder)) continue;
      const bool absolute = folder.starts_with('/');
      // Conda's builders leave their compiler's folder in the RPATH, after the prefix. The loader finds
      // nothing there, so that is only a warning.
      const bool is_leftover =
          absolute && follows_own_folder && install.package.dependencies == DependencyKind::conda;
      (findings.*(is_leftover ? &FindingList::warning : &FindingList::error))(
          fmt::format("{} has the {} RPATH {}", binary.name, absolute ? "absolute" : "relative", folder),
          {absolute ? "it would load whatever a user's machine has in that folder"
                    : "it would load from wherever the program is started"},
          "make it relative to $ORIGIN, as `rockpack build` does");
    }
  }
  if (!with_runpath.empty())
    findings.warning(
        install.package_name() + " finds its ROCm by RUNPATH, so one in a user's LD_LIBRARY_PATH replaces it",
        first_few(with_runpath, 5), "use an RPATH, as `rockpack build` does");
  return "all are relative to $ORIGIN";
}

std::string check_stacks(const SimulatedInstall& install, FindingList& findings) {
  for (const Binary& binary : install.binaries()) {
    if (binary.owner != Owner::package || !binary.elf->executable_stack ||
        binary.elf->kind != ElfKind::shared_library)
      continue;
    findings.error(binary.name + " asks for an executable stack",
                   {"glibc refuses to open such a library from 2.41 on"},
                   "link it with -Wl,-z,noexecstack, or run `rockpack elf --clear-execstack` on it");
  }
  return "no library asks for an executable stack";
}

std::string check_file_list(const SimulatedInstall& install, FindingList& findings) {
  for (const std::string& problem : install.subject.archive_problems)
    findings.error(problem, {}, "build the archive again, and change nothing in it afterwards");

  // Two packages may share a path if they put the same there, as the parts of a namespace package do.
  const auto report_overlap = [&](const std::string& path, const Package& one, const std::string& other) {
    findings.error_unless_waived(
        {path}, fmt::format("{} and {} install different files as {}", one.name, other, path),
        {"users get that of whichever is installed last"}, "leave it out of one, with `omit:`");
  };
  std::map<std::string, std::pair<const Package*, const PackageFile*>> by_install_path;
  for (const Package* package : install.subject.packages()) {
    for (const PackageFile& file : package->files) {
      const std::string path = package->path_beside(install.package, file);
      const auto [owner, other] = by_install_path.try_emplace(path, package, &file).first->second;
      if (other != &file && owner == &install.package && package == owner) {
        findings.error(
            fmt::format("{} and {} are both installed as {}", other->archive_path, file.archive_path, path),
            {}, "leave one of them out");
      } else if (path.find("/__pycache__/") != std::string::npos) {
        continue;
      } else if (owner != package &&
                 (file.link_target != other->link_target || !same_bytes(file.content, other->content))) {
        report_overlap(path, *owner, package->name);
      } else if (const auto theirs = install.dependencies.files.find(path);
                 theirs != install.dependencies.files.end() && file.link_target.empty() &&
                 fs::is_regular_file(theirs->second.on_disk) &&
                 !same_bytes(file.content, Content::of_file(theirs->second.on_disk))) {
        report_overlap(path, *package, theirs->second.owner);
      }
    }
  }
  // Two kinds of clash do not show among the files. Installers generate the command of an entry point, which
  // may overwrite a dependency's. And Python prefers a package to a module of the same name, so a
  // dependency's package may hide one of our modules.
  for (const std::string& command : install.facts.commands)
    if (const auto theirs = install.dependencies.files.find("bin/" + command);
        theirs != install.dependencies.files.end() && !by_install_path.contains(theirs->first))
      report_overlap(theirs->first, install.package, theirs->second.owner);
  for (const auto& [file, module] : install.facts.modules) {
    const std::string folder = install.package.site_packages + "/" + replace_all(module, ".", "/");
    if (const auto theirs = install.dependencies.files.find(folder + "/__init__.py");
        theirs != install.dependencies.files.end() && !module.empty())
      findings.error_unless_waived(
          {file}, fmt::format("{} is hidden by the package {} of {}", file, module, theirs->second.owner), {},
          "give it another name");
  }
  return count_of(install.package.files.size(), "file");
}

}  // namespace rockpack
