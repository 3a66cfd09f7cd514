#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/lists.h"
#include "base/text.h"
#include "base/values.h"
#include "core/cli/console.h"
#include "core/cli/project.h"
#include "core/config/test_packages.h"
#include "core/dist/stored_json.h"
#include "core/report/report.h"
#include "core/rocm/gpus.h"
#include "core/sign/trust.h"
#include "core/verify/verify.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr const char* subject_operand = "DIST|FILE";

// Checks the signature of each package and of the siblings that it needs. This must come before any of their
// code runs.
void check_signatures(const Operands& subject, const std::vector<std::string>& key_files) {
  if (key_files.empty()) return;
  std::set<fs::path> archives;
  for (const ArtifactId id : subject.artifacts) {
    const ArtifactRecord& record = subject.manifest[id];
    if (record.has_file()) archives.insert(archive_path(record));
    for (const ArtifactId sibling : subject.manifest.all_siblings(id))
      archives.insert(archive_path(subject.manifest[sibling]));
  }
  Diagnostics problems;
  for (const fs::path& archive : archives)
    for (const Diagnostic& problem : check_signature(archive, key_files)) problems.error(problem);
  problems.throw_if_errors(ExitCode::check_failed);
}

void apply_flags(const Arguments& arguments, Config& config) {
  if (const auto level = arguments.value("--level")) config.verify.level = parse_level(*level);
  if (const auto launcher = arguments.value("--launcher"))
    config.verify.launcher = launcher->empty() ? std::vector<std::string>{} : split_command(*launcher);
  if (const auto baseline = arguments.value("--baseline")) {
    if (!fs::is_directory(*baseline))
      throw Error(fmt::format("--baseline: {} is not a folder", *baseline), ExitCode::usage);
    config.verify.baseline = fs::absolute(*baseline);
  }
  add_excludes(arguments, config);
}

// Returns the `verify` command that each Slurm job runs. srun keeps the working folder, so relative paths in
// the flags hold on the node.
std::vector<std::string> command_for_node(const Arguments& arguments, const std::vector<std::string>& paths) {
  std::vector<std::string> command = {fs::read_symlink("/proc/self/exe"), "verify", "--level", "gpu"};
  for (const std::string& path : paths) command.push_back(fs::absolute(path));
  for (const char* flag : {"--config", "--plugin", "--python", "--timeout", "--launcher", "--baseline",
                           "--exclude", "--evidence", "--cache-dir"})
    for (const std::string& value : arguments.values(flag)) command.insert(command.end(), {flag, value});
  for (const char* flag : {"--verbose", "--no-cache"})
    if (arguments.has(flag)) command.emplace_back(flag);
  return command;
}

// This comes after verifying, because only then is the package name of an archive outside a dist known.
void warn_of_idle_tests(const Manifest& manifest, const std::vector<Evidence>& runs, const Config& config,
                        Reporter& reporter) {
  std::vector<std::string> names;
  for (const ArtifactRecord& record : manifest)
    if (record.is_in_dist) names.push_back(record.name);
  for (const Evidence& run : runs) names.push_back(run.name);
  reporter.distinct_diagnostics(find_idle_tests(config, names));
}

// A dist is judged by the waivers and excludes in its records. Without this warning, someone who adds one
// after the build would wonder why it does nothing.
void warn_of_unrecorded_terms(const Operands& operands, const Arguments& arguments, const Config& config,
                              Reporter& reporter) {
  std::vector<std::string> unused;
  for (const ArtifactId id : operands.artifacts) {
    const ArtifactRecord& record = operands.manifest[id];
    if (!record.terms) continue;
    for (const std::string& name : config.waiver_names())
      if (std::ranges::count(record.terms->waiver_names(), name) == 0) add_once(unused, name);
    for (const std::string& glob : arguments.values("--exclude"))
      if (!has_host(record.split_role) && !is_external(glob, record.externals))
        add_once(unused, "--exclude " + glob);
  }
  if (unused.empty()) return;
  reporter.warning({.message = "a dist is judged by the waivers and excludes that it was built with",
                    .notes = {"these are not among them: " + join(unused, "; ")},
                    .help = "to have them count, build it again with them"});
}

VerifyResult verify_operands(const Arguments& arguments, Project& project, Reporter& reporter) {
  const Config& config = project.config;
  std::vector<std::string> paths = arguments.values(subject_operand);
  if (paths.empty()) paths.push_back(default_dist(config));
  const Operands operands = find_operands(paths, arguments.values("--gpu"), project, reporter);
  if (arguments.has("--evidence") && std::ranges::all_of(operands.manifest, &ArtifactRecord::is_in_dist))
    throw Error("--evidence is for a package outside a dist: a dist keeps its own", ExitCode::usage);
  if (arguments.has("--slurm") && arguments.value("--level").value_or("gpu") != "gpu")
    throw Error("--slurm runs the gpu level, so --level cannot name another", ExitCode::usage);
  check_signatures(operands, arguments.values("--trust"));
  warn_of_unrecorded_terms(operands, arguments, config, reporter);

  Environment environment(config.python, reporter);
  const VerifyContext context{config, project.formats, environment, reporter,
                              cache_settings(arguments, config)};
  const VerifyRequest request{.artifacts = operands.artifacts,
                              .gpus = arguments.values("--gpu"),
                              .other_evidence = arguments.text("--evidence")};
  const RequiredRuns required = required_runs(operands.manifest, config);
  VerifyResult result =
      arguments.has("--slurm")
          ? verify_on_slurm(operands.manifest, required, request, command_for_node(arguments, paths), context)
          : verify(operands.manifest, required, request, context);
  warn_of_idle_tests(operands.manifest, result.evidence, config, reporter);
  return result;
}

void print_runs(const std::vector<Evidence>& runs) {
  Table rows = {{"package", "for", "static", "load", "dispatch", "gpu"}};
  for (const Evidence& run : runs) {
    rows.push_back({run.file, run.gpu.is_none() ? "-" : run.gpu.name});
    for (const Level level : all_levels) rows.back().push_back(describe_level(run, level));
  }
  print_table(rows);
}

ExitCode run_verify(const Arguments& arguments, Reporter& reporter) {
  Project project = load_project(arguments, {}, ConfigUse::verifying);
  apply_flags(arguments, project.config);
  // Naming a GPU asks for the gpu level.
  if (arguments.has("--gpu") && !project.config.verify.level) project.config.verify.level = Level::gpu;
  const VerifyResult result = verify_operands(arguments, project, reporter);

  if (const auto junit = arguments.value("--junit")) write_file(*junit, to_junit(result.evidence));
  if (arguments.has("--json")) {
    print_json({{"exit_code", static_cast<int>(result.code)}, {"evidence", result.evidence}});
  } else if (!result.evidence.empty()) {
    print_runs(result.evidence);
  }
  return result.code;
}

}  // namespace

Command verify_command() {
  return {
      .summary = "Check that packages link, load and run their kernels, and record the evidence",
      .operands = {{.name = subject_operand,
                    .help = "A dist, or a package that any tool made. The default is ./dist",
                    .repeatable = true,
                    .required = false}},
      .flags = {{.names = "--level",
                 .value = "LEVEL",
                 .help = "Verify up to this level. The default is the highest that this machine can reach",
                 .choices = level_names},
                {.names = "--gpu",
                 .value = "LIST",
                 .help = "Check only these GPUs, instead of those that each package names. For one that "
                         "names none, the dispatch level picks one that it has code for. If no level "
                         "is set, this asks for the gpu level",
                 .repeatable = true},
                python_flag,
                timeout_flag,
                {.names = "--launcher",
                 .value = "COMMAND",
                 .help =
                     "Start the probes and tests through this command, such as an emulator or a container"},
                {.names = "--slurm", .help = "Send one job for each GPU to a Slurm cluster"},
                {.names = "--trust",
                 .value = "FILE",
                 .help = "Require a signature by this public key",
                 .repeatable = true},
                exclude_flag,
                {.names = "--baseline",
                 .value = "DIR",
                 .help = "Compare the tests' metrics with the earlier evidence in this folder"},
                {.names = "--evidence",
                 .value = "DIR",
                 .help = "For a package outside a dist, store the evidence in this folder"},
                {.names = "--junit", .value = "FILE", .help = "Also write the checks as JUnit XML"},
                cache_folder_flag,
                no_cache_flag,
                config_flag,
                plugin_flag,
                json_flag},
      .run = run_verify};
}

}  // namespace rockpack
