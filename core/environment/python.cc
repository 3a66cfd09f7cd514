#include "core/environment/python.h"

#include <fmt/core.h>

#include "base/glob.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/text.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr std::string_view describe_script =
#include "embedded/describe_python.py.inc"
    ;

// The programs to try, in order. For each folder of PATH these are python3, python and, if one version is
// wanted, its python3.N. If a version or any later one will do, the versioned names come after all of those.
std::vector<fs::path> candidates(const PythonAbi& wanted) {
  constexpr int versions_ahead = 10;
  const std::vector<std::string> folders = split(environment_variable("PATH"), ":");
  std::vector<fs::path> programs;
  std::optional<PythonVersion> version = wanted.oldest();
  for (const fs::path folder : folders) {
    append(programs, {folder / "python3", folder / "python"});
    if (version && wanted.kind == PythonAbi::Kind::exact)
      programs.push_back(folder / ("python" + to_string(*version)));
  }
  if (!version || wanted.kind != PythonAbi::Kind::since) return programs;
  for (; version->minor < wanted.minor + versions_ahead; ++version->minor)
    for (const fs::path folder : folders) programs.push_back(folder / ("python" + to_string(*version)));
  return programs;
}

}  // namespace

// Runs the program once to learn about it. The result is empty if it is not a working Python, which is
// common, since pyenv keeps shims for versions that are not selected.
const std::optional<Python>& Pythons::ask(const fs::path& program) {
  const std::lock_guard lock(mutex_);
  const auto [answer, is_new] = answers_.try_emplace(program);
  if (!is_new) return answer->second;
  const ProgramResult result = run_program({.arguments = {program, "-I", "-c", std::string(describe_script)},
                                            .timeout = std::chrono::minutes(2),
                                            .shown_arguments = 3},
                                           reporter_);
  // Start-up hooks may print before the script does.
  const size_t start = std::min(result.output.find("{\"minor\""), result.output.size());
  if (const Json facts = Json::parse(result.output.substr(start), nullptr, false);
      result.succeeded() && facts.is_object()) {
    answer->second = Python{.version = {.minor = facts.at("minor"),
                                        .free_threaded = facts.at("free_threaded"),
                                        .implementation = facts.at("implementation")},
                            .executable = facts.at("executable"),
                            .base_prefix = facts.at("base_prefix"),
                            .modules = facts.at("modules"),
                            .site_folders = facts.at("site_folders"),
                            .import_folders = facts.at("import_folders"),
                            .module_suffixes = facts.at("module_suffixes")};
  }
  return answer->second;
}

std::optional<Python> Pythons::find(const PythonAbi& wanted) {
  if (!chosen_.empty()) {
    const std::optional<fs::path> program = find_program(chosen_);
    if (program && ask(*program)) return ask(*program);
    throw Error(Diagnostic{.message = fmt::format("{} is not a Python that runs", chosen_.string()),
                           .help = "give --python an interpreter of Python 3.8 or later"},
                ExitCode::usage);
  }
  for (const fs::path& candidate : candidates(wanted)) {
    const std::optional<fs::path> program = find_program(candidate);
    if (program && ask(*program) && wanted.accepts(ask(*program)->version)) return ask(*program);
  }
  return std::nullopt;
}

std::vector<fs::path> Pythons::site_packages() const {
  const std::optional<fs::path> program = find_program(chosen_.empty() ? "python3" : chosen_.string());
  if (!program && !chosen_.empty()) throw Error("there is no Python at " + chosen_.string(), ExitCode::usage);
  std::vector<fs::path> folders;
  if (!program) return folders;
  // The interpreter itself is not resolved, since its symlink leads out of a virtual environment.
  const fs::path prefix = fs::canonical(fs::absolute(*program).parent_path()).parent_path();
  for (const char* pattern :
       {"lib*/python3*/site-packages", "local/lib/python3*/dist-packages", "lib/python3/dist-packages"}) {
    for (const fs::path& folder : expand_glob(prefix / pattern)) add_once(folders, fs::canonical(folder));
  }
  return folders;
}

}  // namespace rockpack
