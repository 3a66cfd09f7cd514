// Runs the tests of the config's `verify.tests` against the installed package.
#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "base/interrupt.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/verify/checks.h"
#include "core/verify/load_failures.h"
#include "core/verify/stand_in.h"

namespace rockpack {
namespace {

constexpr std::chrono::minutes default_test_timeout(30);
constexpr size_t most_hidden_files_named = 8;
constexpr const char* way_out =
    "put what the package needs into it, and point `environment:` at files that it finds through a variable, "
    "or leave a library to the user with --exclude. If only the test needs the files, name a copy outside "
    "the "
    "build folders in its `env`, or give it `isolate: false`";

// The value of CMAKE_PREFIX_PATH. A wheel's CMake files lie in a tree somewhere below site-packages, so the
// root of each such tree is added.
std::string cmake_prefixes(const Workspace& workspace) {
  std::set<std::string> prefixes = {workspace.prefix};
  for (const Installation& package : workspace.installed.packages)
    for (const PackageFile& file : package.files)
      for (const char* folder : {"/lib/cmake/", "/lib64/cmake/", "/share/cmake/", "-linux-gnu/cmake/"})
        if (const size_t at = file.install_path.find(folder); at != std::string::npos)
          prefixes.insert(
              workspace.prefix /
              file.install_path.substr(0, folder[0] == '/' ? at : file.install_path.rfind("lib/", at)));
  return join({prefixes.begin(), prefixes.end()}, ":");
}

Variables test_environment(const TestConfig& test, const Workspace& workspace, const Device& device) {
  Variables environment = test.env;
  environment.insert(device.variables.begin(), device.variables.end());
  environment.merge(workspace.clean_environment());
  if (test.env.contains("LD_LIBRARY_PATH") && !workspace.interpreter.library_folder.empty())
    environment["LD_LIBRARY_PATH"] += ":" + workspace.interpreter.library_folder.string();
  environment.emplace("CMAKE_PREFIX_PATH", cmake_prefixes(workspace));
  if (workspace.python() != nullptr) environment.emplace("VIRTUAL_ENV", workspace.prefix);
  if (test.level != Level::load) environment.emplace("ROCKPACK_GPU", device.target);
  // `python -m` and `python -c` put the current folder on sys.path, and so would test the project's sources
  // instead of the package.
  if (runs_python(test) && std::ranges::count(test.run, "-m") + std::ranges::count(test.run, "-c") > 0)
    environment.emplace("PYTHONSAFEPATH", "1");
  return environment;
}

Enclosure enclosure_for(const TestConfig& test, Workspace& workspace, const Device& device) {
  Enclosure enclosure{.variables = device.enclosure.variables};
  if (test.isolate) enclosure.reach = reach_of_test(workspace, test);
  if (test.isolate && !test.env.contains("HOME")) enclosure.variables["HOME"] = new_home(workspace);
  for (const char* list : {"LD_PRELOAD", "LD_LIBRARY_PATH"})
    if (test.env.contains(list) && enclosure.variables.contains(list))
      enclosure.variables[list] += ":" + test.env.at(list);
  return enclosure;
}

// Why a test's failure may be this machine's fault, or "". A faulty interpreter excuses any test, since a
// script or pytest needs it too.
std::string lack_behind(const ProgramResult& result, const Workspace& workspace) {
  if (workspace.interpreter.is_faulty) return workspace.interpreter.why_not;
  const std::vector<std::string> absent = absent_behind(result.output + result.errors, workspace);
  return absent.empty() ? ""
                        : "it may need " + join(absent, ", ") + "; give --python an environment that has it";
}

std::string help_for_failure(const TestConfig& test, const ProbeRun& run) {
  const std::string output = run.result.output + run.result.errors;
  if (!test.isolate || run.result.timed_out) return "";
  if (!missing_module(output).empty())
    return "put that module into the package or its requirements, since the project's sources are hidden. If "
           "only the test needs it, install it in the environment of --python";
  if (!run.refused.empty() || !run.hidden.empty() || output.empty() ||
      matches_any_glob({"*Permission denied*", "*cannot open shared object*"}, output))
    return fmt::format(
        "it could not read this machine's ROCm, the build folders or the package's sources; {}", way_out);
  return "";
}

// Whether the file holds tests that ship with the package. Those may import the tools for testing.
bool is_test_code(const fs::path& install_path) {
  return std::ranges::any_of(install_path, [](const fs::path& part) {
    return matches_any_glob({"test*", "_test*", "*_test", "*_tests", "selftest*", "conftest", "pytest*"},
                            part.stem());
  });
}

// The places at which the package's own code imported a module that its users will not have.
std::vector<Diagnostic> undeclared_imports(const Check& check, const ProbeRun& run,
                                           const Workspace& workspace) {
  std::vector<Diagnostic> findings;
  std::set<std::string> reported;
  for (const auto& [file, module, line] : run.undeclared) {
    const fs::path path = file.lexically_relative(workspace.prefix);
    // A requirement that was not recognized in the environment may be what supplied the module.
    if (!workspace.states_at_install.contains(path) || is_test_code(path) ||
        workspace.terms().waiver_for_module(module) || is_for_an_extra(module, workspace) ||
        !absent_behind("No module named " + module, workspace).empty() || !reported.insert(module).second)
      continue;
    findings.push_back(
        {.message = fmt::format("{} passed only with the module {}, which the package does not require",
                                check.name(), module),
         .notes = {fmt::format("{} imports it at line {}", path.string(), line)},
         .help = fmt::format("add its project to the package's requirements or to an extra, or say why users "
                             "have it under `verify:`, as in `waive_load: [{{library: {}, reason: ...}}]`",
                             module)});
  }
  return findings;
}

std::string keep_log_without_secrets(const fs::path& log, const Workspace& workspace) {
  if (workspace.config().verify.secrets.empty()) return workspace.keep_log(log);
  OutputFile cleaned(log);
  std::ifstream lines(log, std::ios::binary);
  for (std::string line; std::getline(lines, line);)
    cleaned.append(workspace.config().verify.without_secrets(line) + "\n");
  cleaned.commit();
  return workspace.keep_log(log);
}

}  // namespace

bool runs_python(const TestConfig& test) {
  return matches_any_glob({"python", "python3", "python3.*"}, test.run.at(0));
}

Program program_for_test(const TestConfig& test, Workspace& workspace, const Device& device) {
  const Config& config = workspace.config();
  std::vector<std::string> command = words_to_enter(enclosure_for(test, workspace, device), workspace);
  append(command, test.run);
  return {.arguments = workspace.launched(command),
          .environment = test_environment(test, workspace, device),
          .folder = config.file.parent_path(),
          .timeout = test.timeout.value_or(config.verify.timeout.value_or(default_test_timeout)),
          .log = workspace.scratch_path("test.log"),
          .shown_arguments = config.verify.secrets.empty() ? SIZE_MAX : 0};
}

Check skipped_test(const TestConfig& test, const Device& device, const std::string& reason) {
  Check check = device.new_check(id_of(test), "");
  skip(check, reason);
  return check;
}

Check run_user_test(const TestConfig& test, Workspace& workspace, const Device& device, const Evidence& run,
                    const std::vector<Evidence>& baselines) {
  if (runs_python(test) && workspace.python() == nullptr)
    return skipped_test(test, device, workspace.interpreter.why_not);
  const Config& config = workspace.config();
  const Stopwatch stopwatch;
  Device logged = device;
  std::optional<StandInLog> log;
  if (test.level == Level::dispatch)
    log.emplace(workspace.scratch_path("stand-in.log")).add_to(logged.enclosure.variables);
  const fs::path report = test.isolate || log ? ask_for_report(logged.enclosure, workspace) : fs::path();
  const Program program = program_for_test(test, workspace, logged);
  Check check = device.new_check(id_of(test), "");
  check.command = with_variables(test.env, test.run);
  if (!program.folder.empty() && !fs::equivalent(program.folder, "."))
    check.command.insert(check.command.begin(), {"env", "-C", program.folder});
  ProbeRun seen;
  try {
    seen = read_report(report, run_program(program, workspace.context.reporter));
  } catch (const Error& error) {
    throw_if_interrupted();
    seen.unstarted = error.what();
  }
  // A command that does not start is a failure, since the package may be what should have installed it.
  if (!seen.unstarted.empty()) {
    fail(check, {.message = fmt::format("{} did not start: {}", check.name(),
                                        config.verify.without_secrets(seen.unstarted))});
    return check;
  }
  check.seconds = stopwatch.seconds();
  check.log = keep_log_without_secrets(program.log, workspace);
  const ProgramResult& result = seen.result;
  if (result.succeeded() && !seen.hidden.empty()) {
    fail(check, {.message = fmt::format("{} passed only with files of this machine, which a user's may lack",
                                        check.name()),
                 .notes = first_few({seen.hidden.begin(), seen.hidden.end()}, most_hidden_files_named),
                 .help = way_out});
  } else if (result.succeeded()) {
    judge_metrics(test.metrics, result.output, run, baselines, check);
    if (test.isolate)
      for (const Diagnostic& finding : undeclared_imports(check, seen, workspace)) fail(check, finding);
  } else if (const std::string excuse = log ? log->excuse(device.harmless_lacks) : ""; !excuse.empty()) {
    skip(check, fmt::format("{}, which may be why it {}", excuse, describe_ending(result)));
  } else if (const std::string lack = lack_behind(result, workspace); !lack.empty()) {
    skip(check, lack);
  } else {
    for (std::string* text : {&seen.result.output, &seen.result.errors})
      *text = config.verify.without_secrets(std::move(*text));
    fail_by_ending(check, check.name(), seen, workspace);
    Diagnostic& finding = check.findings.back();
    finding.help = help_for_failure(test, seen);
  }
  // A path in a note may have come from a secret variable.
  for (Diagnostic& finding : check.findings)
    for (std::string& note : finding.notes) note = config.verify.without_secrets(note);
  return check;
}

}  // namespace rockpack
