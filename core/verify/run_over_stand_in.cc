// `rockpack run`, and the `rockpack run` command line that repeats a failed check.
#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/values.h"
#include "core/verify/checks.h"
#include "core/verify/stand_in.h"
#include "core/verify/verify.h"

namespace rockpack {
namespace {

int run_and_list(Program program, const StandInLog& log, bool lists, Reporter& reporter) {
  const ProgramResult result = run_attached(program);
  if (lists) {
    for (const std::string& file : log.lines_after("code ")) reporter.detail("loaded " + file);
    for (const auto& [kernel, count] : log.kernels())
      reporter.detail(
          fmt::format("launched {}{}", kernel, count > 1 ? fmt::format(" ({} times)", count) : ""));
  }
  return result.signal == 0 ? result.exit_status : signal_status + result.signal;
}

}  // namespace

int run_over_stand_in(const RunRequest& request, const VerifyContext& context) {
  const TemporaryFolder folder;
  const StandInLog log(folder.path() / "log");
  Variables environment = current_environment();
  // rockpack has taken the AWS keys out of its own environment. They are put back, since this is the user's
  // own command, which may well fetch its data from a bucket.
  for (const char* name : aws_key_variables)
    if (const std::string value = take_secret(name); !value.empty()) environment[name] = value;
  for (const auto& [name, value] :
       start_stand_in(request.targets, folder.path(), context.config.rules, environment)) {
    environment[name] = value;
    if (value.empty()) environment.erase(name);
  }
  if (request.lists_work) log.add_to(environment);
  return run_and_list({request.command, environment}, log, request.lists_work, context.reporter);
}

int run_over_stand_in(const RunRequest& request, const Manifest& manifest, ArtifactId id,
                      bool with_rest_of_dist, const VerifyContext& context) {
  Workspace workspace{context, EvidenceFolder(fs::path())};
  Archives archives(manifest, /*hashed=*/{}, context.formats, context.cache, context.reporter);
  install_and_describe(workspace, archives, id);
  make_runnable(workspace);
  add_for_tests(workspace, manifest, with_rest_of_dist);
  const TestConfig test{.run = request.command, .level = Level::dispatch, .isolate = request.isolates};
  if (runs_python(test) && workspace.python() == nullptr)
    throw Error(workspace.interpreter.why_not, ExitCode::not_run);
  for (const std::string& absent : workspace.described->dependencies.absent)
    context.reporter.warning(
        {.message = fmt::format("{} requires {}, which is not installed", workspace.package().name, absent),
         .help = "give --python an environment that has it"});

  Device device{.level = Level::dispatch, .target = join(request.targets, ",")};
  device.enclosure.variables = start_stand_in(request.targets, workspace);
  const StandInLog log(workspace.scratch_path("log"));
  if (request.lists_work) log.add_to(device.enclosure.variables);
  Program program = program_for_test(test, workspace, device);
  program.folder.clear();
  program.environment->at("PATH") += ":" + own_libexec().string();
  if (const std::string terminal = environment_variable("TERM"); !terminal.empty())
    program.environment->emplace("TERM", terminal);
  return run_and_list(program, log, request.lists_work, context.reporter);
}

std::string line_that_repeats(const Check& check, const ArtifactRecord& record, const Config& config) {
  const auto shown = [](const fs::path& path) {
    const fs::path near = fs::absolute(path).lexically_relative(fs::current_path());
    return is_contained_path(near.string()) ? near : path;
  };
  std::vector<std::string> words = {"rockpack",   "run",       "--gpu",
                                    check.target, "--package", shown(archive_path(record))};
  for (const TestConfig& test : config.verify.tests)
    if (id_of(test) == check.id && !test.isolate) add_once(words, "--no-isolate");
  if (!config.python.empty()) append(words, {"--python", config.python});
  if (!config.file.empty()) append(words, {"--config", shown(config.file)});
  if (!record.terms)
    for (const std::string& glob : config.package_for(record.file_name()).exclude)
      append(words, {"--exclude", glob});
  words.emplace_back("--");
  append(words, check.command);
  for (std::string& word : words) {
    word = shell_word(config.verify.without_secrets(word));
    // A secret is shown as ${NAME}. That is moved outside the single quotes, so that the shell expands it.
    for (const auto& [name, value] : config.verify.secrets)
      word = replace_all(word, "${" + name + "}", "'\"${" + name + "}\"'");
  }
  return join(words, " ");
}

}  // namespace rockpack
