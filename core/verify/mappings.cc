// The `mappings` check. Every library that a process has mapped must come from the package, its dependencies,
// its declared externals, Python, the platform or the launcher, or be one that those load. And none of HIP,
// HSA and comgr may be mapped twice.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "core/stage/names_in_code.h"
#include "core/verify/probe_run.h"
#include "formats/manylinux.h"
#include "rpath/sections.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

// glibc opens these by name.
const std::vector<std::string> glibc_modules = {"*/gconv/*.so", "*/libnss_*.so*"};

struct Mapped {
  fs::path path;
  std::string name;                // Its SONAME, if it has one.
  std::vector<std::string> wants;  // Globs of what it needs or opens.
};

bool lies_in(const fs::path& path, const fs::path& folder) {
  return path.string().starts_with((folder / "").string());
}

std::vector<Mapped> read_mapped(const Mappings& mappings, const Rules& rules) {
  std::vector<Mapped> all;
  for (const fs::path& path : mappings.files) {
    // Generated code is mapped from devices and deleted files.
    if (mappings.preloaded.contains(path) || path.filename().string().starts_with("librockpack-") ||
        lies_in(path, "/dev") || path.string().ends_with(" (deleted)"))
      continue;
    Mapped mapped{.path = path, .name = path.filename()};
    // A launcher's container may have files that we cannot see.
    if (fs::is_regular_file(path) && is_elf(Content::of_file(path))) {
      const ElfInfo elf = read_elf(Content::of_file(path), path);
      if (!elf.soname.empty()) mapped.name = elf.soname;
      mapped.wants = elf.needed;
    }
    const LibraryRule rule = rule_for_library(mapped.name, rules);
    for (const auto* names : {&rule.opens, &rule.may_open})
      mapped.wants.insert(mapped.wants.end(), names->begin(), names->end());
    all.push_back(std::move(mapped));
  }
  return all;
}

bool is_expected(const Mapped& mapped, const Workspace& workspace) {
  const Python* python = workspace.python();
  if (python != nullptr && (mapped.path == fs::canonical(python->executable) ||
                            lies_in(mapped.path, fs::weakly_canonical(python->modules))))
    return true;
  return workspace.linked.holds(mapped.path) || workspace.is_external(mapped.name) ||
         workspace.is_external(mapped.path.filename()) || is_platform_library(mapped.name) ||

         matches_any_glob(workspace.rules().host_libraries, mapped.name) ||
         matches_any_glob(glibc_modules, mapped.path) ||
         std::ranges::any_of(workspace.system.externals, [&](const External& external) {
           std::error_code absent;
           return fs::equivalent(external.found_at, mapped.path, absent);
         });
}

// Whether the library has the other's name in it, as one that opens it would.
bool names(const fs::path& library, const Mapped& other) {
  const std::string stem = other.name.substr(0, other.name.find(".so"));
  return fs::is_regular_file(library) && read_constants(Content::of_file(library), library).contains(stem);
}

// Whether a requirement's code opens the library by name, and the package's own code does not. There is no
// telling which of a requirement's Python files have run. So those count only if the package itself uses
// neither dlopen nor ctypes, with which it could open a name that it builds at run time.
bool is_opened_by_requirement(const Mapped& library, const Mappings& mappings, const Workspace& workspace) {
  const std::string stem = library.name.substr(0, library.name.find(".so"));
  const auto opens_it = [&](const std::string& path, const Content& content, const ElfInfo* elf) {
    NamesInCode found = library_names_in(path, content, elf, false);
    found.bare.merge(found.other);
    return std::ranges::any_of(found.bare,
                               [&](const std::string& name) { return name.starts_with(stem + ".so"); });
  };
  const auto is_own_opener = [&](const PackageFile& file) {
    return file.link_target.empty() &&
           ((file.elf && std::ranges::count(file.elf->needed, library.name) > 0) ||
            opens_it(file.install_path, file.content, file.elf.get()));
  };
  const auto could_open_any = [](const PackageFile& file) {
    if (file.elf)
      return file.elf->is_dynamic() && std::ranges::count(read_imports(file.content, file.install_path),
                                                          "dlopen", &DynamicSymbol::name) > 0;
    return file.install_path.ends_with(".py") &&
           (file.content.contains("ctypes") || file.content.contains("dlopen"));
  };
  const std::vector<PackageFile>& own = workspace.package().files;
  const auto& theirs = workspace.described->dependencies.files;
  if (theirs.empty() || std::ranges::any_of(own, is_own_opener)) return false;
  const bool counts_python = std::ranges::none_of(own, could_open_any);
  return std::ranges::any_of(theirs, [&](const auto& item) {
    const fs::path& path = item.second.on_disk;
    if (!fs::is_regular_file(path)) return false;
    if (path.extension() == ".py") return counts_python && opens_it(path, Content::of_file(path), nullptr);
    return path.native().find(".so") != std::string::npos && mappings.files.contains(fs::canonical(path)) &&
           names(path, library);
  });
}

// Whether all the copies belong to one requirement, and are loaded by requirements' own code. That was judged
// when the requirement was built, and is not held against this package.
bool are_one_requirements(const std::vector<fs::path>& copies, const Mappings& mappings,
                          const Workspace& workspace) {
  const std::set<fs::path> needed = needed_by_requirements(mappings.files, workspace);
  const auto& files = workspace.described->dependencies.files;
  std::set<std::string> owners;
  for (const fs::path& copy : copies) {
    const auto found =
        files.find(workspace.linked.link_to(copy).value_or(copy).lexically_relative(workspace.prefix));
    if (found == files.end() || !needed.contains(copy)) return false;
    owners.insert(found->second.owner);
  }
  return owners.size() == 1;
}

// The mapped files from outside the prefix that the package is to blame for. An expected file, such as an
// external or a dependency's, also accounts for everything that it loads.
std::vector<Mapped> find_outsiders(std::vector<Mapped> all, const Mappings& mappings,
                                   const Workspace& workspace, Level level) {
  const Reach of_launcher{.allowed = paths_of_launcher(workspace.config(), level)};
  std::erase_if(all, [&](const Mapped& mapped) {
    return lies_in(mapped.path, workspace.prefix) ||
           (!of_launcher.allowed.empty() && !of_launcher.hides(mapped.path) &&
            !is_rocm_library(mapped.name, workspace.rules()));
  });
  std::vector<std::string> wanted;
  std::vector<fs::path> system_openers;
  bool reads_names = false;
  const auto is_accounted_for = [&](const Mapped& mapped) {
    const auto names_it = [&](const fs::path& library) { return names(library, mapped); };
    if (!matches_any_glob(wanted, mapped.name) && !matches_any_glob(wanted, mapped.path.filename()) &&
        !is_expected(mapped, workspace) &&
        !(reads_names && (std::ranges::any_of(system_openers, names_it) ||
                          is_opened_by_requirement(mapped, mappings, workspace))))
      return false;
    wanted.insert(wanted.end(), mapped.wants.begin(), mapped.wants.end());
    if (is_rocm_library(mapped.name, workspace.rules()) || workspace.is_external(mapped.name))
      system_openers.push_back(mapped.path);
    return true;
  };
  // The rules do not list everything that each build of a ROCm library or an external opens. So in a second
  // round, which is slower, those files are searched for the names of the libraries that are still
  // unexplained.
  for (const bool is_last_resort : {false, true})
    for (reads_names = is_last_resort; std::erase_if(all, is_accounted_for) > 0;) continue;

  // Of a file and those that it loaded, only the first is reported.
  std::vector<Mapped> first;
  std::ranges::copy_if(all, std::back_inserter(first), [&](const Mapped& mapped) {
    return std::ranges::none_of(all, [&](const Mapped& other) {
      return &other != &mapped && matches_any_glob(other.wants, mapped.name);
    });
  });
  return first.empty() ? all : first;
}

}  // namespace

void Mappings::add(const ProbeRun& run) {
  files.insert(run.mapped.begin(), run.mapped.end());
  files.insert(run.hidden.begin(), run.hidden.end());
  preloaded.insert(run.preloaded.begin(), run.preloaded.end());
}

Check check_mappings(const Workspace& workspace, const Mappings& mappings, Level level) {
  const Stopwatch stopwatch;
  const std::vector<Mapped> all = read_mapped(mappings, workspace.rules());
  Check check{.id = {CheckKind::mappings},
              .level = level,
              .summary = "nothing came from outside, and no runtime twice"};
  for (const RocmLayout::Runtime& runtime : rocm_layout().runtimes) {
    std::vector<std::string> copies;
    std::vector<fs::path> paths;
    for (const Mapped& mapped : all) {
      if (!unhashed_name(mapped.name).starts_with(runtime.library)) continue;
      copies.push_back(workspace.without_prefix(mapped.path));
      paths.push_back(mapped.path);
    }
    const auto accepts_it = [&](const Waiver& waiver) {
      return waiver.check == Check{.id = {CheckKind::one_runtime}}.name() &&
             std::ranges::any_of(copies,
                                 [&](const std::string& copy) { return names_file(waiver.subject, copy); });
    };
    if (copies.size() < 2 || are_one_requirements(paths, mappings, workspace) ||
        workspace.terms().find_waiver(Waiver::Kind::finding, accepts_it))
      continue;
    fail(check, {.message = fmt::format("{} is mapped twice: {}", runtime.name, join(copies, " and ")),
                 .help = "keep one copy, and have everything open it by its SONAME"});
  }
  for (const Mapped& mapped : find_outsiders(all, mappings, workspace, level)) {
    std::vector<std::string> suppliers;
    for (const Scope& scope : workspace.described->scopes())
      for (const auto& [binary, file] : scope.loaded)
        if (suppliers.empty()) suppliers = workspace.described->could_supply(mapped.name, file);
    if (!suppliers.empty()) {
      skip(check, fmt::format("{} came from this machine, and may belong to a dependency; give --python an "
                              "environment that has {}",
                              mapped.name, join(suppliers, ", ")));
      continue;
    }
    fail(check,
         {.message = fmt::format("{} was loaded from this machine, outside the package", mapped.name),
          .notes = {fmt::format("it is {}, which a user's machine may lack", mapped.path.string())},
          .help = fmt::format("bundle it with --include {0}, or leave it to the user with --exclude {0}",
                              mapped.name)});
  }
  check.seconds = stopwatch.seconds();
  return check;
}

void fail_for_mappings(Check& check, const ProbeRun& run, const Workspace& workspace) {
  Mappings mappings;
  mappings.add(run);
  for (Diagnostic& finding : check_mappings(workspace, mappings, check.level).findings)
    fail(check, std::move(finding));
}

}  // namespace rockpack
