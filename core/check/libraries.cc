// The `libraries` and `opened by name` checks. Every library that the package needs, or that ROCm opens by
// name, has to be found in the package or its dependencies, unless it belongs to the platform or is a
// declared external. A copy that happens to be on this machine does not count.
#include "core/rocm/libraries.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/digest.h"
#include "base/text.h"
#include "core/check/finding_list.h"
#include "formats/manylinux.h"
#include "rpath/origin.h"
#include "rpath/sections.h"

namespace rockpack {
namespace {

using Owner = Binary::Owner;

// Whether another file of the package may already have loaded the library by the time that a plugin asks for
// it. The loader would then reuse it, and need no RPATH.
bool is_mapped_for_another(const SimulatedInstall& install, const Scope& scope, const Unreached& unreached) {
  if (scope.root->elf->kind != ElfKind::shared_library || install.is_module(*scope.root)) return false;
  return std::ranges::any_of(install.scopes(), [&](const Scope& other) {
    return other.root != unreached.elsewhere && other.loaded.contains(unreached.elsewhere) &&
           std::ranges::find(other.unreached, unreached.name, &Unreached::name) == other.unreached.end();
  });
}

void report(const SimulatedInstall& install, const Scope& scope, const Unreached& unreached,
            FindingList& findings) {
  const Binary& requester = *unreached.requester;
  const Binary* elsewhere = unreached.elsewhere;
  // A wheel with a plain Linux tag has not been repaired, so nothing was left out of it on purpose.
  const bool is_finished = install.package.platform.kind == Platform::Kind::manylinux ||
                           install.package.dependencies == DependencyKind::conda;
  if (!elsewhere && is_finished && unreached.suppliers.empty() &&
      install.is_optional(requester, unreached.name)) {
    findings.warning(fmt::format("{} needs {}, which is not in the package or its dependencies",
                                 requester.name, unreached.name),
                     {"nothing links to it, so it is taken for an optional plugin, and is not tried"},
                     "if users need it, bundle that library or require its package");
    return;
  }
  if (!elsewhere) {
    findings.error_unless_supplied(
        unreached.suppliers,
        fmt::format("{} needs {}, which is not in the package or its dependencies", requester.name,
                    unreached.name),
        {},
        fmt::format("have `rockpack build` bundle it, or declare with --exclude {} that users bring it",
                    unreached.name));
    return;
  }

  std::string message = fmt::format("{} needs {}, and no RPATH leads to it", requester.name, unreached.name);
  std::string help =
      elsewhere->file_name() == unreached.name || install.by_file_name().contains(unreached.name)
          ? fmt::format(
                "add {} to its RPATH",
                origin_relative(fs::path(elsewhere->install_path).parent_path(), requester.install_path))
          : fmt::format("install the library under the name {}", unreached.name);
  // Python code may load another package's library first, as when it imports torch before the extension that
  // links to torch.
  const bool may_come_first =
      elsewhere->owner != Owner::package && scope.root->elf->kind == ElfKind::shared_library;
  if (may_come_first || is_mapped_for_another(install, scope, unreached)) {
    findings.warning(std::move(message), {"it loads only after " + elsewhere->name + " has been loaded"},
                     std::move(help));
  } else {
    findings.error(std::move(message), {"the library is " + elsewhere->name}, std::move(help));
  }
}

// Reports two different libraries with one SONAME. All that Python loads is in one process, where the first
// library of a name is used in place of any later one. There is no clash if the two are loaded by libraries
// that themselves share a name: those are alternative builds, as for different CPUs, of which one is chosen.
void report_shared_names(const SimulatedInstall& install, FindingList& findings) {
  const auto is_for_python = [&](const Binary& root) {
    return root.elf->kind == ElfKind::shared_library && !install.package.site_packages.empty() &&
           root.install_path.starts_with(install.package.site_packages + "/");
  };
  // The library, and the root of its scope.
  std::map<std::string, std::pair<const Binary*, const Binary*>> first_by_soname;
  // The dependencies' libraries can clash too. Those with a hash in their name are skipped, since the same
  // hash means the same content. So are ROCm's, which the `one runtime` check covers.
  for (const Binary& binary : install.binaries())
    if (const std::string& name = binary.elf->soname; binary.owner == Owner::dependency &&
                                                      is_for_python(binary) && name == unhashed_name(name) &&
                                                      !is_rocm_library(name, install.rules))
      first_by_soname.try_emplace(name, &binary, &binary);
  std::set<const Binary*> reported;
  for (const Scope& scope : install.scopes()) {
    if (!is_for_python(*scope.root)) continue;
    for (const Binary* binary : scope.files) {
      if (binary == scope.root || !binary->is_shipped() || binary->elf->soname.empty()) continue;
      const auto [first, root] =
          first_by_soname.try_emplace(binary->elf->soname, binary, scope.root).first->second;
      const bool is_a_choice = !install.is_module(*root) && root->file_name() == scope.root->file_name();
      if (first == binary || is_a_choice || !reported.insert(binary).second ||
          same_bytes(first->content, binary->content))
        continue;
      findings.error_unless_waived({binary->install_path, first->install_path},
                                   fmt::format("{} and {} are different libraries named {}", first->name,
                                               binary->name, binary->elf->soname),
                                   {"the module that is imported second gets the first one's"},
                                   "give each its own SONAME");
    }
  }
}

// A module must not link to libpython. This machine's Python may have that library, but the Pythons of
// manylinux, uv and conda have none that the loader would find.
void report_links_to_python(const SimulatedInstall& install, FindingList& findings) {
  if (install.package.platform.kind != Platform::Kind::manylinux) return;
  std::set<const Binary*> seen;
  for (const Scope& scope : install.scopes()) {
    if (!install.is_module(*scope.root)) continue;
    for (const Binary* binary : scope.files) {
      const auto link = std::ranges::find_if(binary->elf->needed, is_libpython);
      if (binary->owner != Owner::package || link == binary->elf->needed.end() ||
          install.by_file_name().contains(*link) || !seen.insert(binary).second)
        continue;
      findings.error_unless_waived(
          {binary->install_path}, fmt::format("{} links to {}, which many Pythons lack", binary->name, *link),
          {}, "have `rockpack build` remove the link, and link only programs that embed Python to it");
    }
  }
}

// A rule's glob, such as libamd_comgr.so*, matches every major version. This returns the name of the one that
// `opener` really asks for, or the glob if that cannot be told.
std::string narrowed(const std::string& glob, const Binary& opener, const SimulatedInstall& install) {
  if (!glob.ends_with(".so*")) return glob;
  std::vector<std::string> installed;
  for (const auto& [name, binary] : install.by_file_name())
    if (matches_glob(glob, name) && name == binary->elf->soname) installed.push_back(name);
  const std::vector<std::string> meant = versions_opened_by(opener.content, glob, installed);
  return meant.empty() ? glob : meant.front();
}

bool finds(const SimulatedInstall& install, const Scope& scope, const Binary& opener,
           const std::string& glob) {
  const auto is_loaded = [&](const auto& item) { return matches_glob(glob, item.first); };
  const auto is_in_reach = [&](const auto& item) {
    return matches_glob(glob, item.first) && install.can_open(item.first, scope.loaded.at(&opener));
  };
  return std::ranges::any_of(scope.by_name, is_loaded) ||
         std::ranges::any_of(install.by_file_name(), is_in_reach);
}

void report_unopened(const SimulatedInstall& install, const Scope& scope, const Binary& opener,
                     const std::string& glob, FindingList& findings) {
  const std::string name = glob.substr(0, glob.find('*'));
  std::string message = fmt::format("{} opens {} by name, and would not find it", opener.name, name);
  for (const auto& [file_name, binary] : install.by_file_name()) {
    if (!matches_glob(glob, unhashed_name(file_name))) continue;
    const std::string why = matches_glob(glob, file_name) ? "no RPATH leads there" : "under another name";
    findings.error(std::move(message), {fmt::format("there is {}, but {}", binary->name, why)},
                   "put it beside the library that opens it, under its own name, as `rockpack build` does");
    return;
  }
  findings.error_unless_supplied(
      install.could_supply(name, scope.loaded.at(&opener)), std::move(message),
      {"it does not work without it, and a copy on this machine is no part of the package"},
      fmt::format("have `rockpack build` bundle it, or declare with --exclude '{}' that users bring it",
                  glob));
}

// Reports a variable of `environment:` that points to a library which is not installed. That is easy to miss,
// since a program usually goes on without its plugin, as llama.cpp does on the CPU. The variables are read
// from the setter's table, whose layout runtime/environment/environment.c gives.
void report_lost_plugins(const SimulatedInstall& install, const Binary& setter, FindingList& findings) {
  constexpr size_t fields_of_variable = 5;
  std::vector<std::string> fields;
  for (const Section& section : read_sections(setter.content, setter.name)) {
    if (section.name != ".rockpack_environment") continue;
    std::istringstream table(setter.content.read(section.offset, section.size));
    for (std::string field; std::getline(table, field, '\0');) fields.push_back(field);
  }
  for (size_t at = 0; at + fields_of_variable <= fields.size() && !fields[at].empty();
       at += fields_of_variable) {
    const std::string path = setter.beside(fields[at + fields_of_variable - 1]);
    const std::string name = fs::path(path).filename();
    if (!matches_any_glob({"*.so", "*.so.[0-9]*"}, name) || install.by_file_name().contains(name)) continue;
    findings.error(fmt::format("the package sets {} to {}, and has no such library", fields[at], name), {},
                   "put it into the package, or take the variable out of `environment:`");
  }
}

}  // namespace

std::string check_libraries(const SimulatedInstall& install, FindingList& findings) {
  std::set<std::pair<const Binary*, std::string>> reported;
  for (const Scope& scope : install.scopes()) {
    for (const Unreached& unreached : scope.unreached) {
      // Other packages' files are checked with those packages.
      if (unreached.requester->owner != Owner::package) continue;
      if (reported.emplace(unreached.requester, unreached.name).second)
        report(install, scope, unreached, findings);
    }
  }
  if (install.subject.plan)
    for (const auto& [name, fault] : install.subject.plan->payload().library_faults)
      findings.error_unless_waived({name}, fault.message, fault.notes, fault.help);
  report_shared_names(install, findings);
  report_links_to_python(install, findings);
  const size_t count = std::ranges::count(install.binaries(), Owner::package, &Binary::owner);
  return fmt::format("all that {} need is found", count_of(count, "native file"));
}

std::string check_opened_by_name(const SimulatedInstall& install, FindingList& findings) {
  std::set<const Binary*> seen;
  size_t count = 0;
  for (const Scope& scope : install.scopes()) {
    for (const Binary* opener : scope.files) {
      if (opener->owner != Owner::package || opener->elf->is_stub() || !seen.insert(opener).second) continue;
      for (const std::string& glob : rule_for_library(opener->library_name(), install.rules).opens) {
        ++count;
        if (install.is_external(glob)) continue;
        const std::string wanted = narrowed(glob, *opener, install);
        if (!finds(install, scope, *opener, wanted))
          report_unopened(install, scope, *opener, wanted, findings);
      }
    }
  }
  for (const Binary& binary : install.binaries())
    if (binary.owner == Owner::package && is_setter_library(binary.file_name()) &&
        !install.subject.lacks_device_packages())
      report_lost_plugins(install, binary, findings);
  return count_of(count, "name") + " that ROCm opens";
}

}  // namespace rockpack
