#include "core/verify/load_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/verify/library_loader.h"
#include "core/verify/needed_files.h"
#include "formats/manylinux.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

// Compilers and sysroots ship these, and they work only as a process's first library.
const std::vector<std::string> never_opened = {"libclang_rt.*", "lib?san.so*", "libhwasan.so*", "ld-*.so*",
                                               "libc.so.*"};

struct Loadable {
  std::vector<ProbeStep> libraries;  // Those that nothing in the package needs come first.
  std::vector<ProbeStep> modules;
  // The modules that have no file for this Python, each with one that it has for another.
  std::map<std::string, std::string> unimportable;
  std::string foreign_architecture;
  std::vector<Diagnostic> waived;
};

bool is_identifier(const std::string& word) {
  return matches_glob("[A-Za-z_]*", word) && !matches_glob("*[!A-Za-z0-9_]*", word);
}

// Whether this Python would take NAME.abi3.so or NAME.cpython-311-x86_64-linux-gnu.so for NAME. With no
// Python, the imports are not run in any case.
bool suffix_suits(const std::string& suffix, const Python* python) {
  return python == nullptr || std::ranges::count(python->module_suffixes, suffix) > 0;
}

// "pkg._core"; empty for a file that is no extension module.
std::string module_name(const PackageFile& file, const Package& package) {
  const std::optional<std::string> path = package.path_in_site_packages(file);
  if (!path) return "";
  std::vector<std::string> parts = split(*path, "/");
  parts.back() = parts.back().substr(0, parts.back().find('.'));
  const std::string name = fs::path(*path).filename();
  // A file such as _core.rocm6.so is loaded by its path, and so counts as a library.
  if (!name.ends_with(".so") || !is_interpreter_suffix(name.substr(name.find('.'))) ||
      !std::ranges::all_of(parts, is_identifier))
    return "";
  // A package's own extension module is PKG/__init__.so.
  if (parts.size() > 1 && parts.back() == "__init__") parts.pop_back();
  return has_module_entry_point(file.content, file.archive_path, parts.back()) ? join(parts, ".") : "";
}

const LoadWaiver* waiver_for(const PackageFile& file, const Workspace& workspace) {
  for (const LoadWaiver& waiver : workspace.config().verify.waive_load) {
    const auto fits = [&](const std::string& name) {
      return !name.empty() && matches_glob(waiver.library, name);
    };
    if (fits(fs::path(file.install_path).filename()) || fits(file.archive_path) ||
        matches_glob("*/" + waiver.library, file.install_path) ||
        fits(module_name(file, workspace.package())))
      return &waiver;
  }
  return nullptr;
}

Loadable find_loadable(const Workspace& workspace) {
  Loadable loadable;
  std::set<std::string> needed;
  for (const PackageFile& file : workspace.package().files)
    if (file.elf) needed.insert(file.elf->needed.begin(), file.elf->needed.end());
  std::vector<ProbeStep> dependencies;
  for (const PackageFile& file : workspace.package().files) {
    const fs::path path = workspace.prefix() / file.install_path;
    const std::string name = path.filename();
    if (!file.elf || !file.elf->is_dynamic() || !file.link_target.empty()) continue;
    if (!same_architecture(*file.elf, *own_elf())) {
      loadable.foreign_architecture = architecture_name(*file.elf);
    } else if (file.elf->kind != ElfKind::shared_library || matches_any_glob(never_opened, name)) {
      continue;
    } else if (const LoadWaiver* waiver = waiver_for(file, workspace)) {
      loadable.waived.push_back(
          {.message = fmt::format("{} is not loaded, by a waiver: {}", file.archive_path, waiver->reason),
           .severity = Severity::warning});
    } else if (const std::string module = module_name(file, workspace.package()); !module.empty()) {
      if (suffix_suits(name.substr(name.find('.')), workspace.python())) {
        loadable.modules.push_back({"import", module});
      } else {
        loadable.unimportable.emplace(module, file.archive_path);
      }
    } else {
      const bool is_needed = needed.contains(name) || needed.contains(file.elf->soname);
      (is_needed ? dependencies : loadable.libraries).push_back({"open", path});
    }
  }
  loadable.libraries.insert(loadable.libraries.end(), dependencies.begin(), dependencies.end());
  for (const ProbeStep& step : loadable.modules) loadable.unimportable.erase(step.subject);
  return loadable;
}

bool wants_python(const std::string& error) {
  return matches_any_glob({"Py*", "_Py*"}, missing_symbol(error)) || is_libpython(missing_library(error));
}

// The host's library that lacks a symbol version. The static checks have held that version against the tag.
std::string outdated_platform_library(const std::string& error, const Workspace& workspace) {
  const size_t end = error.find(": version `");
  if (end == error.npos) return "";
  const std::string path = error.substr(0, end);
  const std::string name = fs::path(path).filename();
  return is_platform_library(name) && path.find(workspace.prefix()) == path.npos ? name : "";
}

// The loader then finds no library of that name, or takes another than the package was built with.
std::string why_out_of_reach(const std::string& error, const Workspace& workspace) {
  const std::string library = missing_library(error);
  const bool lacks_symbol = !missing_symbol(error).empty() || error.find("version `") != error.npos;
  for (const External& external : workspace.out_of_reach()) {
    if (external.name != library && !lacks_symbol) continue;
    return fmt::format(
        "{} is left to the user, and the loader does not look in {}; add that to LD_LIBRARY_PATH",
        external.name, external.found_at.parent_path().string());
  }
  return "";
}

void classify_failures(const std::vector<LoadFailure>& failures, const Workspace& workspace, Check& check) {
  std::set<std::string> reported;
  for (const auto& [step, error] : failures) {
    if (!reported.insert(error).second) continue;
    const std::string library = missing_library(error);
    const std::string symbol = missing_symbol(error);
    const bool lacks_module = error.starts_with("ModuleNotFoundError");
    const bool lacks_something = lacks_module || !library.empty() || error.find("version `") != error.npos;
    Diagnostic finding{.message =
                           describe_step(step, workspace) + " failed: " + workspace.without_prefix(error)};
    if (demangle(symbol) != symbol) finding.notes.push_back("the symbol is " + demangle(symbol));

    if (workspace.config().verify.allows_symbol(symbol)) {
      finding.severity = Severity::warning;
      finding.notes.emplace_back("the config allows this symbol");
      check.findings.push_back(finding);
    } else if (const std::string reason = why_out_of_reach(error, workspace); !reason.empty()) {
      skip(check, reason);
    } else if (error.find("CPU ISA level is lower than required") != error.npos) {
      // The loader would take another build of such a file on this machine.
      finding.severity = Severity::warning;
      is_for_some_cpus(step.subject) ? check.findings.push_back(finding)
                                     : skip(check, "this machine's CPU is too old: " + finding.message);
    } else if (!library.empty() && (workspace.is_external(library) ||
                                    matches_any_glob(workspace.config().rules.host_libraries, library) ||
                                    is_lacked_by_hosts_file(library, workspace))) {
      skip(check, fmt::format("{} is left to the user, and this machine lacks it", library));
    } else if (const std::string old = outdated_platform_library(error, workspace); !old.empty()) {
      skip(check, fmt::format("this machine's {} is too old for a {} package", old,
                              workspace.package().platform.text));
    } else if (wants_python(error) && workspace.python() == nullptr) {
      skip(check, workspace.why_no_python());
    } else if (lacks_something && !workspace.missing_requirements().empty()) {
      skip(check, fmt::format("{}; give --python an environment that has {}", finding.message,
                              join(workspace.missing_requirements(), ", ")));
    } else {
      finding.help = lacks_module ? "add what provides that module to the package's requirements"
                                  : "if it is never loaded like this, say why under `verify: waive_load:`";
      fail(check, finding);
    }
  }
}

// A module that lacks another project's module, in a package that itself imports, is for an optional extra.
std::vector<ProbeStep> take_optional_modules(std::vector<LoadFailure>& failures, Workspace& workspace,
                                             const Variables& variables, Check& check) {
  std::map<std::string, bool> imports_well;
  std::vector<ProbeStep> optional;
  std::erase_if(failures, [&](const LoadFailure& failure) {
    const std::string& module = failure.step.subject;
    const std::string top = module.substr(0, module.find('.'));
    if (top == module || !failure.error.starts_with("ModuleNotFoundError") ||
        failure.error.find("'" + top + ".") != failure.error.npos)
      return false;
    if (!imports_well.contains(top)) {
      const ProbeRun run = run_probe(workspace, Prober::python, {{"import", top}}, variables);
      imports_well[top] = run.ended_well && !run.errors.at(0);
    }
    if (!imports_well[top]) return false;
    check.findings.push_back(
        {.message = fmt::format("{} was loaded but not imported: {}", module, failure.error),
         .severity = Severity::warning});
    for (const PackageFile& file : workspace.package().files)
      if (file.elf && module_name(file, workspace.package()) == module)
        optional.push_back({"open", workspace.prefix() / file.install_path});
    return true;
  });
  return optional;
}

// If the package is for this very Python, nobody can import such a module. Otherwise another Python may.
void report_unimportable(const Loadable& loadable, const Workspace& workspace, Check& check) {
  for (const auto& [module, file] : loadable.unimportable) {
    const std::string message = fmt::format("Python {} cannot import {} from {}",
                                            to_string(workspace.python()->version), module, file);
    if (workspace.package().python.kind != PythonAbi::Kind::exact) {
      skip(check, message + "; name the Python that it is for with --python");
      continue;
    }
    fail(check,
         {.message = message,
          .notes = {"it takes files that end in " + join(workspace.python()->module_suffixes, ", ")},
          .help = "build the module for the Python that the package is for, or leave it out with `omit:`"});
  }
}

Check check_imports(const std::vector<ProbeStep>& steps, const Loadable& loadable, Workspace& workspace,
                    const Variables& variables, Mappings& mappings) {
  const Stopwatch stopwatch;
  Check check{.id = {CheckKind::imports}, .level = Level::load};
  if (workspace.python() == nullptr) {
    skip(check, workspace.why_no_python());
    return check;
  }
  check.summary =
      fmt::format("{} in all, on Python {}", loadable.modules.size(), to_string(workspace.python()->version));
  report_unimportable(loadable, workspace, check);
  LibraryLoader loader(workspace, Prober::python, variables, check, mappings);
  loader.load(steps);
  std::vector<LoadFailure> failures = loader.failures();
  if (workspace.missing_requirements().empty()) {
    LibraryLoader optional(workspace, Prober::python, variables, check, mappings);
    optional.load(take_optional_modules(failures, workspace, variables, check));
    failures.insert(failures.end(), optional.failures().begin(), optional.failures().end());
  }
  classify_failures(failures, workspace, check);
  check.seconds = stopwatch.seconds();
  return check;
}

}  // namespace

LoadReport run_load_checks(Workspace& workspace, const Variables& variables) {
  const Stopwatch stopwatch;
  const Loadable loadable = find_loadable(workspace);
  Check libraries{.id = {CheckKind::libraries_load},
                  .level = Level::load,
                  .summary = fmt::format("{} in all", loadable.libraries.size()),
                  .findings = loadable.waived};
  if (!loadable.waived.empty()) libraries.summary += fmt::format(", and {} waived", loadable.waived.size());
  if (loadable.libraries.empty() && loadable.modules.empty() && loadable.unimportable.empty()) {
    const std::string& foreign = loadable.foreign_architecture;
    if (loadable.waived.empty()) libraries.summary = "it has none";
    if (!foreign.empty() && workspace.package().platform.architecture == foreign)
      skip(libraries,
           fmt::format("it is for {}, and this machine is {}", foreign, architecture_name(*own_elf())));
    return {.checks = {libraries}};
  }

  Mappings mappings;
  LibraryLoader loader(workspace, Prober::probe, variables, libraries, mappings);
  loader.load(loadable.libraries);
  if (loadable.libraries.empty() && !workspace.config().verify.launcher.empty())
    mappings.add(run_probe(workspace, Prober::probe, {}, variables));

  // What lacks a symbol or a library here may be meant for Python's process, after the imports.
  std::vector<ProbeStep> for_python = loadable.modules;
  std::vector<LoadFailure> failures = loader.failures();
  std::erase_if(failures, [&](const LoadFailure& failure) {
    const bool lacks = !missing_symbol(failure.error).empty() || !missing_library(failure.error).empty();
    if (!wants_python(failure.error) && (!lacks || loadable.modules.empty())) return false;
    for_python.push_back(failure.step);
    return true;
  });
  classify_failures(failures, workspace, libraries);
  libraries.seconds = stopwatch.seconds();

  LoadReport report{.checks = {libraries}, .steps = loader.loaded()};
  if (is_failure(libraries.outcome)) return report;
  if (!for_python.empty() || !loadable.unimportable.empty())
    report.checks.push_back(check_imports(for_python, loadable, workspace, variables, mappings));
  if (!mappings.files.empty()) report.checks.push_back(check_mappings(workspace, mappings, Level::load));
  report.mapped = mappings.files;
  return report;
}

}  // namespace rockpack
