#include <fmt/core.h>

#include <algorithm>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "base/values.h"
#include "core/channel/installers.h"
#include "core/channel/pull.h"
#include "core/cli/channel_flags.h"
#include "core/cli/console.h"
#include "core/environment/gpu_nodes.h"
#include "core/environment/installed_package.h"
#include "core/environment/machine.h"
#include "core/environment/python.h"
#include "core/rocm/gpus.h"
#include "formats/json.h"
#include "formats/requirement.h"

namespace rockpack {
namespace {

// Without --env, packages go into the environment that --python belongs to or, without that flag, into the
// active one. If there is no such environment, they go into ./.venv.
fs::path default_prefix(const fs::path& python) {
  const fs::path around_python = python.parent_path().parent_path();
  if (python.empty()) {
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
      if (std::string active = environment_variable(variable); !active.empty()) return active;
    }
  } else if (fs::exists(around_python / "pyvenv.cfg") || is_conda_prefix(around_python)) {
    return around_python;
  }
  return ".venv";
}

TargetEnvironment read_environment(const Arguments& arguments) {
  TargetEnvironment environment{.installer = arguments.text("--installer")};
  if (const auto python = arguments.value("--python")) {
    const std::optional<fs::path> found = find_program(*python);
    if (!found) throw Error("--python: there is no program " + *python, ExitCode::usage);
    environment.base_python = fs::absolute(*found);
  }
  environment.prefix =
      fs::absolute(arguments.value("--env").value_or(default_prefix(environment.base_python)));
  return environment;
}

// Returns the formats that can be installed there, with the preferred one first.
std::vector<std::string> wanted_formats(const Arguments& arguments, const TargetEnvironment& environment) {
  const std::optional<std::string> named = arguments.value("--format");
  if (arguments.has("--into"))
    return named ? std::vector{*named} : std::vector<std::string>{"wheel", "conda", ""};
  std::vector<std::string> possible;
  for (const DependencyKind kind : environment.kinds())
    possible.emplace_back(kind == DependencyKind::conda ? "conda" : "wheel");
  if (!named) return possible;
  if (std::ranges::count(possible, *named) != 0) return {*named};
  throw wrong_usage(fmt::format("no {} package can be installed in {}{}", *named, environment.prefix.string(),
                                environment.installer.empty() ? "" : " by " + environment.installer),
                    "name another environment with --env, or unpack with --into");
}

// Wheel tags do not tell Python 3.11.2 from 3.11.4, but Requires-Python and markers can, so the interpreter
// is asked.
uint64_t micro_version_of(const Python& python, Reporter& reporter) {
  const ProgramResult result = run_program(
      {.arguments = {python.executable, "-I", "-S", "-c", "import sys; print(sys.version_info.micro)"}},
      reporter);
  return parse_integer(std::string(trim(result.output)));
}

PullRequest read_request(const Arguments& arguments, const TargetEnvironment& environment, const Rules& rules,
                         Reporter& reporter) {
  Requirement wanted;
  try {
    wanted = parse_requirement(arguments.text("NAME"));
  } catch (const Error& error) {
    throw Error(error.diagnostics(), ExitCode::usage);
  }
  if (!wanted.url.empty()) throw Error("pull takes a name and versions, not a URL", ExitCode::usage);
  PullRequest request{.wanted = wanted,
                      .formats = wanted_formats(arguments, environment),
                      .machine = {.platform = this_platform()},
                      .trusted = read_public_keys(arguments.values("--trust"))};
  std::vector<GpuSpec>& gpus = request.machine.gpus = parse_gpu_specs(arguments.values("--gpu"), rules);
  if (gpus.empty()) {
    for (const GpuNode& node : amd_gpu_nodes()) gpus.push_back(GpuSpec::of_target(node.target));
  }
  // A new conda environment gets whichever Python the package asks for.
  const bool has_no_python_yet = request.formats.front() == "conda" && !fs::exists(environment.prefix) &&
                                 environment.base_python.empty();
  if (!has_no_python_yet && !environment.python().empty()) {
    const Python python = Pythons(environment.python(), reporter).find({}).value();
    request.machine.python = python.version;
    request.machine.python_micro = micro_version_of(python, reporter);
  }
  return request;
}

void check_into_flag(const Arguments& arguments) {
  for (const char* flag : {"--env", "--installer", "--with-deps"}) {
    if (arguments.has("--into") && arguments.has(flag))
      throw Error(fmt::format("--into uses no environment, so it does not go with {}", flag),
                  ExitCode::usage);
  }
  if (const auto into = arguments.value("--into"); into && fs::exists(*into) && !fs::is_directory(*into))
    throw Error("--into takes a folder, and " + *into + " is none", ExitCode::usage);
}

void report_pull(const PullPlan& plan, const Store& store, const fs::path& place,
                 const Arguments& arguments) {
  const bool dry_run = arguments.has("--dry-run");
  Json report = {{"channel", store.url("")},
                 {"dry_run", dry_run},
                 {"destination", place.string()},
                 {"packages", Json::array()},
                 {"other_requirements", plan.other_requirements}};
  std::vector<std::string> lines;
  for (const ArtifactRecord& record : plan.records) {
    lines.push_back(fmt::format("{} {} in {}", dry_run ? "would install" : "installed", record.channel_path(),
                                place.string()));
    report["packages"].push_back({{"name", record.name},
                                  {"version", record.version},
                                  {"format", record.format},
                                  {"gpus", record.gpus},
                                  {"sha256", record.archive.sha256},
                                  {"url", store.url(record.channel_path())}});
  }
  print_report(arguments, report, lines);
}

ExitCode run_pull(const Arguments& arguments, Reporter& reporter) {
  check_into_flag(arguments);
  const Project project = load_release_project(arguments);
  const std::shared_ptr<const Store> store = open_source(arguments, project.config, reporter);
  const TargetEnvironment environment = read_environment(arguments);
  const PullRequest request = read_request(arguments, environment, project.config.rules, reporter);
  const PullPlan plan = plan_pull(request, {*store, project.formats, project.config.rules, reporter});
  const fs::path place = fs::absolute(arguments.value("--into").value_or(environment.prefix));

  if (!arguments.has("--dry-run")) {
    const TemporaryFolder scratch;
    const std::vector<DownloadedPackage> packages = download(*store, plan, scratch.path(), reporter);
    if (arguments.has("--into")) {
      unpack_into_checkout(packages, place, request.machine.python, project.formats, reporter);
    } else {
      const std::vector<std::string> others =
          arguments.has("--with-deps") ? plan.other_requirements : std::vector<std::string>();
      const auto install = packages.front().record.format == "conda" ? install_conda : install_wheels;
      const PassTimer timer(reporter, "install");
      install(packages, others, environment, reporter);
    }
  }
  report_pull(plan, *store, place, arguments);
  if (request.machine.gpus.empty() &&
      std::ranges::any_of(plan.records, needs_device_package, &ArtifactRecord::split_role)) {
    reporter.warning({.message = "this machine has no AMD GPU, so no device package was taken",
                      .notes = {"without one, the package cannot launch a kernel"},
                      .help = "name the GPU that it will run on with --gpu"});
  }
  if (!plan.other_requirements.empty() && !arguments.has("--with-deps")) {
    print_progress(fmt::format("note: it also needs, from outside the channel: {}{}",
                               join(plan.other_requirements, "; "),
                               arguments.has("--into") ? "" : " (--with-deps installs these)"));
  }
  return ExitCode::done;
}

}  // namespace

Command pull_command() {
  Flag trust = trust_flag;
  trust.required = true;
  return {
      .summary = "Fetch the newest build for this GPU and Python, check its signature, and install it",
      .operands = {{.name = "NAME", .help = "The package, with or without versions, as in mypkg==1.2"}},
      .flags = {from_flag,
                trust,
                {.names = "--gpu",
                 .value = "LIST",
                 .help = "Choose a build for these GPUs. The default is all of this machine's",
                 .repeatable = true},
                python_flag,
                {.names = "--env",
                 .value = "DIR",
                 .help = "Install into this new or existing environment. The default is the active one, or "
                         "else ./.venv"},
                {.names = "--installer",
                 .value = "NAME",
                 .help = "Install with this program. The default is one that is on PATH",
                 .choices = {"uv", "pip", "micromamba"}},
                {.names = "--format",
                 .value = "NAME",
                 .help = "Take a package of this format. The default is the environment's own"},
                {.names = "--with-deps",
                 .help = "Also install what it needs from outside the channel. Those packages come from the "
                         "installer's own indexes, and rockpack does not check them"},
                {.names = "--into",
                 .value = "DIR",
                 .help = "Instead of installing the package, unpack an archive into this folder, or a "
                         "wheel's binaries into this source checkout"},
                dry_run_flag,
                config_flag,
                plugin_flag,
                json_flag},
      .run = run_pull};
}

}  // namespace rockpack
