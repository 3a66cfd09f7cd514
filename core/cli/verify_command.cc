#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/lists.h"
#include "base/values.h"
#include "core/cli/commands.h"
#include "core/cli/console.h"
#include "core/cli/project.h"
#include "core/config/test_packages.h"
#include "core/dist/evidence_json.h"
#include "core/report/junit.h"
#include "core/sign/trust.h"
#include "core/verify/run_summary.h"
#include "core/verify/slurm.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr const char* subject_operand = "DIST|FILE";

// What the operands name: whole dists, some of a dist's archives, or archives that stand alone.
struct Subject {
  Manifest manifest;                  // Of all the dists that are involved.
  std::vector<ArtifactId> artifacts;  // Those to verify.
  std::vector<fs::path> lone_archives;
};

Subject find_subject(const std::vector<std::string>& paths, const Formats& formats, Reporter& reporter) {
  Subject subject;
  std::vector<ArtifactRecord> records;
  std::map<std::pair<fs::path, ArtifactRecord::State>, ArtifactId> ids;
  const auto take = [&](const ArtifactRecord& record, bool is_named) {
    const auto [id, is_new] =
        ids.try_emplace({record.root / record.file, record.state}, static_cast<ArtifactId>(records.size()));
    if (is_new) records.push_back(record);
    if (is_named) add_once(subject.artifacts, id->second);
  };
  for (const std::string& path : paths) {
    if (!fs::exists(path)) throw Error(fmt::format("{} does not exist", path), ExitCode::usage);
    if (fs::is_directory(path)) {
      for (const ArtifactRecord& record : Dist(fs::canonical(path), formats, reporter).read())
        take(record, true);
    } else if (const auto found = Dist::find_around(path, reporter)) {
      for (const ArtifactId id : found->first.ids()) take(found->first[id], id == found->second);
    } else {
      subject.lone_archives.emplace_back(path);
    }
  }
  subject.manifest = Manifest(std::move(records));
  return subject;
}

// This comes before any of the packages' code runs.
void check_signatures(const Subject& subject, const std::vector<std::string>& key_files) {
  if (key_files.empty()) return;
  std::set<fs::path> archives(subject.lone_archives.begin(), subject.lone_archives.end());
  for (const ArtifactId id : subject.artifacts) {
    const ArtifactRecord& record = subject.manifest[id];
    if (record.state != ArtifactRecord::State::build_failed) archives.insert(archive_path(record));
    for (const ArtifactId sibling : subject.manifest.all_siblings(id))
      archives.insert(archive_path(subject.manifest[sibling]));
  }
  Diagnostics problems;
  for (const fs::path& archive : archives)
    for (const Diagnostic& problem : check_signature(archive, {key_files.begin(), key_files.end()}))
      problems.error(problem);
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
  for (const std::string& pattern : arguments.values("--exclude")) config.defaults.exclude.push_back(pattern);
}

// srun keeps our folder, so relative paths hold on the node.
std::vector<std::string> command_for_node(const Arguments& arguments, const std::vector<std::string>& paths) {
  std::vector<std::string> command = {fs::read_symlink("/proc/self/exe"), "verify", "--level", "gpu"};
  for (const std::string& path : paths) command.push_back(fs::absolute(path));
  for (const char* flag : {"--config", "--plugin", "--python", "--timeout", "--launcher", "--baseline",
                           "--exclude", "--evidence"})
    for (const std::string& value : arguments.values(flag)) command.insert(command.end(), {flag, value});
  if (arguments.has("--verbose")) command.emplace_back("--verbose");
  return command;
}

// The name of an archive that stands alone is known once it has been verified.
void warn_of_idle_tests(const Manifest& manifest, const std::vector<Evidence>& runs, const Config& config,
                        Reporter& reporter) {
  std::vector<std::string> names;
  for (const ArtifactRecord& record : manifest) names.push_back(record.name);
  for (const Evidence& run : runs) names.push_back(run.name);
  reporter.distinct_diagnostics(find_idle_tests(config, names));
}

VerifyResult verify_subject(const Arguments& arguments, const Project& project, Reporter& reporter) {
  std::vector<std::string> paths = arguments.values(subject_operand);
  if (paths.empty()) paths.push_back(default_dist(project.config));
  const Subject subject = find_subject(paths, project.formats, reporter);
  if (arguments.has("--evidence") && subject.lone_archives.empty())
    throw Error("--evidence is for a package outside a dist: a dist keeps its own", ExitCode::usage);
  if (arguments.has("--slurm") && arguments.value("--level").value_or("gpu") != "gpu")
    throw Error("--slurm runs the gpu level, so --level cannot name another", ExitCode::usage);
  check_signatures(subject, arguments.values("--trust"));

  Environment environment(project.config.python, reporter);
  const VerifyContext context{project.config, project.formats, environment, reporter};
  const VerifyRequest request{.artifacts = subject.artifacts, .gpus = arguments.values("--gpu")};
  const RequiredRuns required = required_runs(subject.manifest, project.config);
  if (subject.lone_archives.empty()) warn_of_idle_tests(subject.manifest, {}, project.config, reporter);
  if (arguments.has("--slurm"))
    return verify_on_slurm(subject.manifest, required, request, command_for_node(arguments, paths), context);

  VerifyResult result;
  if (!request.artifacts.empty()) result = verify(subject.manifest, required, request, context);
  const EvidenceFolder evidence(arguments.value("--evidence").value_or(""));
  for (const fs::path& archive : subject.lone_archives)
    result.add(verify_archive(archive, request.gpus, evidence, context));
  if (!subject.lone_archives.empty())
    warn_of_idle_tests(subject.manifest, result.evidence, project.config, reporter);
  return result;
}

void print_runs(const std::vector<Evidence>& runs) {
  std::vector<std::vector<std::string>> rows = {{"package", "for", "static", "load", "dispatch", "gpu"}};
  for (const Evidence& run : runs) {
    rows.push_back({run.file, run.gpu.empty() ? "-" : run.gpu});
    for (const Level level : all_levels) rows.back().push_back(describe_level(run, level));
  }
  print_table(rows);
}

ExitCode run_verify(const Arguments& arguments, Reporter& reporter) {
  Project project = load_release_project(arguments);
  apply_flags(arguments, project.config);
  // Naming a GPU asks for the gpu level.
  if (arguments.has("--gpu") && !project.config.verify.level) project.config.verify.level = Level::gpu;
  const VerifyResult result = verify_subject(arguments, project, reporter);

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
  return {.summary = "Check that packages link, load and run their kernels, and record the evidence",
          .operands = {{.name = subject_operand,
                        .help = "A dist, or a package of any tool; by default dist",
                        .repeatable = true,
                        .required = false}},
          .flags = {{.names = "--level",
                     .value = "LEVEL",
                     .help = "How far to go; by default, as far as this machine can",
                     .choices = level_names},
                    {.names = "--gpu",
                     .value = "LIST",
                     .help = "The GPUs to check; by default, those of each package",
                     .repeatable = true},
                    python_flag(),
                    timeout_flag(),
                    {.names = "--launcher",
                     .value = "COMMAND",
                     .help = "Run the probes and tests behind an emulator or a container"},
                    {.names = "--slurm", .help = "Send one job for each GPU to a Slurm cluster"},
                    {.names = "--trust",
                     .value = "FILE",
                     .help = "Require a signature by this public key",
                     .repeatable = true},
                    {.names = "--exclude",
                     .value = "GLOB",
                     .help = "A library that the package leaves to its user",
                     .repeatable = true},
                    {.names = "--baseline",
                     .value = "DIR",
                     .help = "Earlier evidence, for the performance checks"},
                    {.names = "--evidence",
                     .value = "DIR",
                     .help = "Where to store the evidence of a package that is in no dist"},
                    {.names = "--junit", .value = "FILE", .help = "Also write the checks as JUnit XML"},
                    config_flag(),
                    plugin_flag(),
                    json_flag()},
          .run = run_verify};
}

}  // namespace rockpack
