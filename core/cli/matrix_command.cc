// One job for each pair of a runner and a Python, in the shape of GitHub's `strategy.matrix`.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "core/cli/commands.h"
#include "core/cli/project.h"
#include "core/dist/dist.h"
#include "core/rocm/gpus.h"
#include "core/support/console.h"
#include "formats/json.h"

namespace rockpack {
namespace {

using Words = std::vector<std::string>;

// Something to verify on one GPU entry.
struct Subject {
  GpuSpec gpu;
  std::string python;  // Empty if any will do.
  std::string file;    // Empty if nothing is built yet.
};

struct Runner {
  GpuSpec gpu;
  Words labels;
};

// A package that takes any Python from some version on is tried on that version.
std::string python_for(const ArtifactRecord& record) {
  const size_t version = record.python.find_first_of("0123456789");
  return version == std::string::npos ? "" : record.python.substr(version);
}

std::vector<Subject> subjects_in_dist(const fs::path& dist, const Rules& rules) {
  std::vector<Subject> subjects;
  for (const ArtifactRecord& record : read_dist(dist)) {
    // Runtime and devel packages take their dependents' verdict.
    const bool needs_gpu = record.role == Role::application && (record.uses_hip || !record.gpus.empty());
    if (record.state != ArtifactRecord::State::built || !needs_gpu) continue;
    std::vector<GpuSpec> entries = parse_gpu_specs(record.gpus, rules);
    if (entries.empty()) entries.push_back({"any", record.device_targets});
    for (const GpuSpec& entry : entries)
      subjects.push_back({entry, python_for(record), fs::path(record.gpu_folder) / record.file});
  }
  return subjects;
}

std::vector<Subject> subjects_in_config(const Config& config) {
  std::vector<Subject> subjects;
  for (const GpuSpec& entry : parse_gpu_specs(config.gpus, config.rules)) subjects.push_back({entry});
  if (subjects.empty()) subjects.push_back({{"any"}});
  return subjects;
}

// A runner is named for a GPU, or for a family if it may have any of its members.
bool serves(const Runner& runner, const GpuSpec& wanted, const Rules& rules) {
  const auto is_wanted = [&](const std::string& target) {
    return std::ranges::any_of(wanted.targets, [&](const std::string& each) {
      return code_runs_on(each, target, rules) || code_runs_on(target, each, rules);
    });
  };
  return wanted.targets.empty() || std::ranges::all_of(runner.gpu.targets, is_wanted);
}

Json job_json(const Runner& runner, const std::string& python, const std::set<std::string>& files) {
  // Artifact names cannot hold a colon.
  const std::string name = replace_all(runner.gpu.name, ":", "_") + (python.empty() ? "" : "-py" + python);
  return {{"name", name},
          {"gpu", runner.gpu.name},
          {"runner", runner.labels},
          {"python", python},
          {"files", files}};
}

ExitCode print_matrix(const Arguments& arguments) {
  const Config config = load_release_project(arguments).config;
  const std::optional<std::string> dist = arguments.value("DIST");
  const std::vector<Subject> subjects =
      dist ? subjects_in_dist(*dist, config.rules) : subjects_in_config(config);

  Json jobs = Json::array();
  std::set<std::string> unserved;
  for (const Subject& subject : subjects) unserved.insert(subject.gpu.name);
  for (const auto& [name, labels] : config.verify.runners) {
    for (const GpuSpec& gpu : parse_gpu_specs({name}, config.rules)) {
      const Runner runner{gpu, labels};
      std::map<std::string, std::set<std::string>> files_by_python;
      for (const Subject& subject : subjects) {
        if (labels.empty() || !serves(runner, subject.gpu, config.rules)) continue;
        unserved.erase(subject.gpu.name);
        std::set<std::string>& files = files_by_python[subject.python];
        if (!subject.file.empty()) files.insert(subject.file);
      }
      for (const auto& [python, files] : files_by_python) jobs.push_back(job_json(runner, python, files));
    }
  }
  // A job with no runner would wait in the queue, and hold up the release of all the others.
  for (const std::string& gpu : unserved) {
    print_diagnostic({.message = fmt::format("no runner for GPU {}, so it gets no job", gpu),
                      .help = "add its runner's labels under verify.runners, or publish with --waive",
                      .severity = Severity::warning});
  }
  print_json_text(Json{{"include", jobs}}.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
  return ExitCode::done;
}

}  // namespace

Command matrix_command() {
  return {.summary = "Print the GPU verify jobs as one line of JSON, with runner labels from the config",
          .operands = {{.name = "DIST",
                        .help = "The packages to verify; by default the config's GPUs",
                        .required = false}},
          .flags = {config_flag(), plugin_flag(), json_flag()},
          .run = print_matrix};
}

}  // namespace rockpack
