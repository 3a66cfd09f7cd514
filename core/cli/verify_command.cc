#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/values.h"
#include "core/cli/commands.h"
#include "core/cli/project.h"
#include "core/plan/enclosing_dist.h"
#include "core/sign/trust.h"
#include "core/support/console.h"
#include "core/verify/slurm.h"
#include "core/verify/verdicts.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr const char* subject_operand = "DIST|FILE";

// What the operands name: whole dists, some of a dist's archives, or archives that stand alone.
struct Subject {
  std::vector<ArtifactRecord> records;
  std::vector<ArtifactRecord> dist;
  std::vector<fs::path> lone_archives;
};

void add_once(std::vector<ArtifactRecord>& records, const ArtifactRecord& record) {
  const auto is_same = [&](const ArtifactRecord& other) {
    return other.root == record.root && other.file == record.file && other.state == record.state;
  };
  if (std::ranges::none_of(records, is_same)) records.push_back(record);
}

void add_archive(const fs::path& path, Subject& subject) {
  const std::optional<EnclosingDist> dist = enclosing_dist(path);
  if (!dist) return subject.lone_archives.push_back(path);
  for (const ArtifactRecord& each : dist->records) add_once(subject.dist, each);
  add_once(subject.records, dist->record);
}

Subject find_subject(const std::vector<std::string>& paths) {
  Subject subject;
  for (const std::string& path : paths) {
    if (!fs::exists(path)) throw Error(fmt::format("{} does not exist", path), ExitCode::usage);
    if (!fs::is_directory(path)) {
      add_archive(path, subject);
      continue;
    }
    for (const ArtifactRecord& record : read_dist(fs::canonical(path))) {
      add_once(subject.records, record);
      add_once(subject.dist, record);
    }
  }
  return subject;
}

// Before anything of the packages runs.
void check_signatures(const Subject& subject, const std::vector<std::string>& key_files) {
  if (key_files.empty()) return;
  std::set<fs::path> archives(subject.lone_archives.begin(), subject.lone_archives.end());
  for (const ArtifactRecord& record : subject.records) {
    if (record.state != ArtifactRecord::State::build_failed) archives.insert(record.path());
    for (const ArtifactRecord* sibling : siblings_of(record, subject.dist)) archives.insert(sibling->path());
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
  return command;
}

VerifyResult verify_subject(const Arguments& arguments, const Project& project) {
  std::vector<std::string> paths = arguments.values(subject_operand);
  if (paths.empty()) paths.push_back(project.config.output.empty() ? "dist" : project.config.output);
  const Subject subject = find_subject(paths);
  if (arguments.has("--evidence") && subject.lone_archives.empty())
    throw Error("--evidence is for a package outside a dist: a dist keeps its own", ExitCode::usage);
  if (arguments.has("--slurm") && arguments.value("--level").value_or("gpu") != "gpu")
    throw Error("--slurm runs the gpu level, so --level cannot name another", ExitCode::usage);
  check_signatures(subject, arguments.values("--trust"));

  const VerifyRequest request{.gpus = arguments.values("--gpu")};
  if (arguments.has("--slurm"))
    return verify_on_slurm(subject.records, request.gpus, command_for_node(arguments, paths), project.config);
  VerifyResult result;
  if (!subject.records.empty())
    result = verify_artifacts(subject.records, subject.dist, request, project.config, project.formats);
  for (const fs::path& archive : subject.lone_archives) {
    const VerifyResult one = verify_archive(archive, arguments.value("--evidence").value_or(""), request,
                                            project.config, project.formats);
    result.evidence.insert(result.evidence.end(), one.evidence.begin(), one.evidence.end());
    result.code = more_severe(result.code, one.code);
  }
  return result;
}

ExitCode verify(const Arguments& arguments) {
  Project project = load_release_project(arguments);
  apply_flags(arguments, project.config);
  // To name a GPU is to ask for it.
  if (arguments.has("--gpu") && !project.config.verify.level) project.config.verify.level = Level::gpu;
  const VerifyResult result = verify_subject(arguments, project);

  if (const auto junit = arguments.value("--junit")) write_file(*junit, to_junit(result.evidence));
  if (arguments.has("--json")) {
    Json runs = Json::array();
    for (const Evidence& run : result.evidence) runs.push_back(Json::parse(to_json_text(run)));
    print_json({{"exit_code", static_cast<int>(result.code)}, {"evidence", runs}});
  } else if (!result.evidence.empty()) {
    print_verdict_table(result.evidence);
  }
  return result.code;
}

}  // namespace

Command verify_command() {
  return {.summary = "Check that packages link, load and compute, and record the evidence",
          .operands = {{.name = subject_operand,
                        .help = "A dist, or a package of any tool; by default dist",
                        .repeatable = true,
                        .required = false}},
          .flags = {{.names = "--level",
                     .value = "LEVEL",
                     .help = "How far to go; by default, as far as this machine can",
                     .choices = {"static", "load", "gpu"}},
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
          .run = verify};
}

}  // namespace rockpack
