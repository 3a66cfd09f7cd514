#include "core/verify/load_failures.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/environment/machine.h"
#include "core/rocm/libraries.h"
#include "core/rocm/target_files.h"
#include "formats/manylinux.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

bool is_for_newer_cpu(const std::string& error) {
  return error.find("CPU ISA level is lower than required") != error.npos;
}

// Whether this machine has the library that the loader did not find.
bool was_hidden(const std::string& error) {
  const std::string library = missing_library(error);
  return library.starts_with('/') ? fs::exists(library)
                                  : !library.empty() && !find_system_library(library).empty();
}

// The name of the system's library that lacks a symbol version, or "". The static checks have already
// compared that version with the package's tag, so this machine is simply too old.
std::string outdated_platform_library(const std::string& error, const Workspace& workspace) {
  const size_t end = error.find(": version `");
  if (end == error.npos) return "";
  const std::string head = error.substr(0, end);
  // A program's message begins with its own path.
  const size_t last = head.rfind(": /");
  const std::string path = last == head.npos ? head : head.substr(last + 2);
  const std::string name = fs::path(path).filename();
  return is_platform_library(name) && path.find(workspace.prefix) == path.npos ? name : "";
}

// This machine may have an external only in a folder that the loader does not search. The loader then finds
// no library of that name, or takes another than the package was built with. Returns that explanation, or "".
std::string why_out_of_reach(const std::string& error, const Workspace& workspace) {
  const std::string library = missing_library(error);
  const bool lacks_symbol = !missing_symbol(error).empty() || error.find("version `") != error.npos;
  for (const External& external : workspace.system.out_of_reach) {
    if (external.name != library && !lacks_symbol) continue;
    return fmt::format(
        "{} is left to the user, and the loader does not look in {}; add that to LD_LIBRARY_PATH",
        external.name, external.found_at.parent_path().string());
  }
  return "";
}

bool is_optional_plugin(const LoadFailure& failure, const Workspace& workspace) {
  const std::string library = missing_library(failure.error);
  const fs::path path = failure.step.is_pythons() ? failure.step.file : fs::path(failure.step.subject);
  return !library.empty() && std::ranges::any_of(workspace.described->binaries(), [&](const Binary& binary) {
    return binary.owner == Binary::Owner::package && workspace.prefix / binary.install_path == path &&
           workspace.described->is_optional(binary, library);
  });
}

// Whether an entry point may lack another project's module. A plugin's entry point is loaded by the program
// that it is for, so that program will be there. A command may be meant for the users of one of the extras.
bool is_optional_entry_point(const LoadFailure& failure, const Workspace& workspace) {
  const std::string lacking = missing_module(failure.error);
  const std::string top = lacking.substr(0, lacking.find('.'));
  const auto is_own = [&](const std::string& module) { return module.substr(0, module.find('.')) == top; };
  if (lacking.empty() || std::ranges::any_of(workspace.described->facts.top_modules, is_own)) return false;
  return failure.step.verb == "resolve" ||
         ((failure.step.verb == "command" || failure.step.verb == "script") &&
          is_for_an_extra(lacking, workspace));
}

std::string help_for(const LoadFailure& failure) {
  if (was_hidden(failure.error))
    return fmt::format("bundle it with --include {0}, or leave it to the user with --exclude {0}",
                       fs::path(missing_library(failure.error)).filename().string());
  const std::string require = missing_module(failure.error).empty()
                                  ? ""
                                  : "add that module's project to the package's requirements. If an extra "
                                    "has it, install it in the environment of --python; ";
  const std::string& subject = failure.step.subject;
  const std::string name =
      subject.starts_with('/') ? file_name_of(subject) : subject.substr(0, subject.find(" = "));
  if (failure.step.verb == "resolve")
    return require + "put it right, or take it out of the project's entry points";
  return fmt::format(
      "{}if it is never loaded like this, say why under `verify:`, as in `waive_load: [{{library: {}, "
      "reason: ...}}]`",
      require, name);
}

}  // namespace

std::string missing_symbol(const std::string& error) {
  constexpr std::string_view before = "undefined symbol: ";
  const size_t at = error.find(before);
  if (at == error.npos) return "";
  const std::string rest = error.substr(at + before.size());
  return rest.substr(0, rest.find_first_of(", \n"));
}

std::string missing_library(const std::string& error) {
  const size_t end = error.find(": cannot open shared object file");
  if (end == error.npos) return "";
  const std::string head = error.substr(0, end);
  return head.substr(head.find_last_of(" \n") + 1);
}

std::string missing_module(const std::string& error) {
  constexpr std::string_view before = "No module named ";
  const size_t at = error.rfind(before);
  const std::vector<std::string> words =
      at == error.npos ? std::vector<std::string>() : split(error.substr(at + before.size()), "'\" ;\r\n");
  return words.empty() ? "" : words.front();
}

bool is_about_something_absent(const std::string& error) {
  return !(missing_module(error) + missing_library(error) + missing_symbol(error)).empty() ||
         matches_any_glob(
             {"FileNotFoundError*", "SyntaxError*", "NameError*", "ImportError: cannot import name*"}, error);
}

bool wants_python(const std::string& error) {
  return matches_any_glob({"Py*", "_Py*"}, missing_symbol(error)) || is_libpython(missing_library(error));
}

std::vector<std::string> absent_behind(const std::string& error, const Workspace& workspace) {
  const SimulatedInstall& described = *workspace.described;
  if (const std::string module = missing_module(error); !module.empty())
    return described.could_install(workspace.package().site_packages + "/" + replace_all(module, ".", "/"));
  // A package may look for a requirement itself, and raise an error of its own that names it.
  std::vector<std::string> named = described.dependencies.absent;
  std::erase_if(named, [&](const std::string& name) {
    return !matches_glob("*[!a-z0-9_]" + replace_all(to_lower(name), "-", "[-_]") + "[!a-z0-9_]*",
                         to_lower(error) + " ");
  });
  if (!named.empty() && matches_any_glob({"*ImportError*", "*NotFoundError*", "*RuntimeError*"}, error))
    return named;
  // A name with a hash belongs to a library that was bundled, so no requirement could supply it.
  const std::string library = missing_library(error);
  return library.empty() || unhashed_name(library) != library ? std::vector<std::string>()
                                                              : described.dependencies.absent;
}

bool is_for_an_extra(const std::string& module, const Workspace& workspace) {
  const Package& package = workspace.package();
  Environment& environment = workspace.context.environment;
  const std::string top = module.substr(0, module.find('.'));
  const auto is_its_file = [&](const std::string& path) { return matches_glob(top + "[./]*", path); };
  return std::ranges::any_of(package.requirements, [&](const std::string& text) {
    if (text.find("extra") == std::string::npos) return false;
    const std::string name = normalize_project_name(parse_requirement(text, package.dependencies).name);
    const InstalledPackage* installed =
        environment.find(name, package.dependencies, environment.search_path(package.python, {}));
    return name.find(normalize_project_name(top)) != std::string::npos ||
           (installed && std::ranges::any_of(environment.contents(*installed).files, is_its_file));
  });
}

std::string what_machine_lacks(const LoadFailure& failure, const Workspace& workspace) {
  const std::string& error = failure.error;
  const std::string message =
      describe_step(failure.step, workspace) + " failed: " + workspace.without_prefix(error);
  const std::string library = missing_library(error);
  if (std::string reason = why_out_of_reach(error, workspace); !reason.empty()) return reason;
  if (is_for_newer_cpu(error)) return "this machine's CPU is too old: " + message;
  if (!library.empty() &&
      (workspace.is_external(library) || matches_any_glob(workspace.rules().host_libraries, library) ||
       is_lacked_by_system_file(library, workspace)))
    return fmt::format("{} is left to the user, and this machine lacks it", library);
  if (const std::string old = outdated_platform_library(error, workspace); !old.empty())
    return fmt::format("this machine's {} is too old for a {} package", old,
                       workspace.package().platform.text);
  if (wants_python(error) && workspace.python() == nullptr) return workspace.interpreter.why_not;
  if (const std::vector<std::string> absent = absent_behind(error, workspace); !absent.empty())
    return fmt::format("{}; give --python an environment that has {}", message, join(absent, ", "));
  if (const std::vector<std::string>& other = workspace.linked.unsuitable;
      !other.empty() && failure.step.is_pythons())
    return fmt::format("{}; give --python an environment that has {}", message, join(other, ", "));
  return "";
}

void judge_failures(const std::vector<LoadFailure>& failures, const Workspace& workspace, Check& check) {
  std::set<std::string> reported;
  const auto mention = [&](const std::string& text) {
    if (check.outcome == Outcome::passed) check.summary += "; " + text;
  };
  for (const LoadFailure& failure : failures) {
    const auto& [step, error, notes] = failure;
    const std::string action = describe_step(step, workspace);
    const std::string symbol = missing_symbol(error);
    if (is_optional_plugin(failure, workspace)) {
      mention(fmt::format("{} was skipped, since nothing links to it and {} is absent", action,
                          missing_library(error)));
    } else if (is_optional_entry_point(failure, workspace)) {
      mention(
          fmt::format("{} was skipped, since it is for those who have {}", action, missing_module(error)));
    } else if (!reported.insert(error).second ||
               (is_for_newer_cpu(error) && is_for_some_cpus(step.subject))) {
      // The error was reported already, or the file is one of several builds for different CPUs, of which the
      // loader would take another on this machine.
      continue;
    } else if (workspace.terms().allows_symbol(symbol)) {
      mention(fmt::format("{} stopped at {}, which is allowed", action, symbol));
    } else if (const std::string lack = what_machine_lacks(failure, workspace); !lack.empty()) {
      skip(check, lack);
    } else {
      Diagnostic finding{action + " failed: " + workspace.without_prefix(error), notes, help_for(failure)};
      if (demangle(symbol) != symbol) finding.notes.push_back("the symbol is " + demangle(symbol));
      if (was_hidden(error))
        finding.notes.emplace_back(
            "only this machine has that library, and it was hidden as a user's may lack it");
      fail(check, finding);
    }
  }
}

}  // namespace rockpack
