#include "core/verify/slurm.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "base/text.h"
#include "core/support/console.h"
#include "core/verify/gpu_choice.h"
#include "core/verify/gpu_survey.h"
#include "core/verify/levels.h"
#include "core/verify/verdicts.h"
#include "formats/json.h"

namespace rockpack {
namespace {

// A job for a node that is down would wait for ever. The config's options come later, and so prevail.
const std::vector<std::string> default_options = {"--job-name=rockpack", "--nodes=1", "--ntasks=1",
                                                  "--immediate=3600"};

struct Job {
  std::string gpu;
  std::vector<std::string> options;
};

std::vector<GpuSpec> entries_to_send(const std::vector<ArtifactRecord>& records,
                                     const std::vector<std::string>& gpus, const Config& config) {
  std::vector<std::string> names = gpus;
  if (names.empty())
    for (const ArtifactRecord& record : records)
      names.insert(names.end(), record.gpus.begin(), record.gpus.end());
  if (names.empty())
    for (const auto& [gpu, options] : config.verify.slurm) names.push_back(gpu);
  if (names.empty()) {
    throw Error(Diagnostic{.message = "--slurm needs to know which GPUs to ask for",
                           .help = "name them with --gpu, or under verify.slurm in the config"},
                ExitCode::usage);
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return parse_gpu_specs(names, config.rules);
}

// A family with no options of its own goes out once for each member.
std::vector<Job> jobs_for(const GpuSpec& entry, const Config& config) {
  std::vector<Job> configured;
  for (const auto& [gpu, options] : config.verify.slurm) {
    const GpuSpec key = parse_gpu_specs({gpu}, config.rules).at(0);
    if (key.name == entry.name) return {{entry.name, options}};
    const auto holds = [&](const GpuSpec& family, const GpuSpec& one) {
      return one.targets.size() == 1 && is_member(family, one.targets[0], config.rules);
    };
    if (holds(entry, key)) configured.push_back({entry.targets.size() == 1 ? entry.name : key.name, options});
  }
  if (!configured.empty()) return configured;
  std::vector<Job> jobs;
  for (const std::string& target : entry.targets)
    jobs.push_back({target, {"--constraint=" + processor_of(target)}});
  return jobs;
}

ProgramResult send(const Job& job, const std::vector<std::string>& command) {
  std::vector<std::string> arguments = {"srun"};
  for (const auto* words : {&default_options, &job.options, &command})
    arguments.insert(arguments.end(), words->begin(), words->end());
  arguments.insert(arguments.end(), {"--gpu", job.gpu, "--json"});
  return run_program({.arguments = arguments});
}

// What srun said, if it got no node.
std::string refusal(const ProgramResult& result) {
  for (const std::string& line : split(result.errors, "\n"))
    if (line.starts_with("srun: error: Unable to allocate resources")) return line;
  return "";
}

void gather(const Job& job, const ProgramResult& ended, VerifyResult& result) {
  for (const std::string& line : split(ended.errors, "\n"))
    print_progress(fmt::format("[{}] {}", job.gpu, line));
  const Json report = Json::parse(ended.output, nullptr, false);
  if (report.is_object() && report.contains("evidence")) {
    for (const Json& run : report["evidence"])
      result.evidence.push_back(parse_evidence(run.dump(), "a Slurm job's report"));
    result.code = more_severe(result.code, static_cast<ExitCode>(ended.exit_status));
    return;
  }
  print_diagnostic(
      {.message = fmt::format("the Slurm job for {} {} with no evidence", job.gpu, describe_ending(ended)),
       .help = "every node needs rockpack, the dist and the config at the paths that they have here"});
  result.code = more_severe(result.code, ended.exit_status == static_cast<int>(ExitCode::check_failed)
                                             ? ExitCode::check_failed
                                             : ExitCode::failed);
}

void record_no_node(const GpuSpec& entry, const std::string& reason,
                    const std::vector<ArtifactRecord>& records, const Config& config, VerifyResult& result) {
  print_progress(fmt::format("[{}] not run: {}", entry.name, reason));
  result.code = more_severe(result.code, ExitCode::not_run);
  for (const ArtifactRecord& record : records) {
    if (record.state != ArtifactRecord::State::built || (!record.uses_hip && record.gpus.empty()) ||
        !choose_gpus(record, {entry}, config.rules))
      continue;
    Evidence evidence = new_evidence(record, Level::gpu);
    evidence.gpu = entry.name;
    evidence.checks.push_back({"device", Level::gpu, Outcome::not_run, "no Slurm node: " + reason});
    write_evidence(evidence, record.root / "evidence");
    result.evidence.push_back(evidence);
  }
}

}  // namespace

VerifyResult verify_on_slurm(const std::vector<ArtifactRecord>& records, const std::vector<std::string>& gpus,
                             const std::vector<std::string>& command, const Config& config) {
  if (!find_program("srun")) {
    throw Error(Diagnostic{.message = "--slurm needs srun, which is not on PATH",
                           .help = "run it on the cluster's login node"},
                ExitCode::not_run);
  }
  const std::vector<GpuSpec> entries = entries_to_send(records, gpus, config);
  std::map<std::string, std::shared_future<ProgramResult>> sent;
  for (const GpuSpec& entry : entries) {
    for (const Job& job : jobs_for(entry, config)) {
      if (sent.contains(job.gpu)) continue;
      print_progress(fmt::format("[{}] srun {}", job.gpu, join(job.options, " ")));
      sent[job.gpu] = std::async(std::launch::async, send, job, command);
    }
  }

  VerifyResult result;
  std::set<std::string> gathered;
  for (const GpuSpec& entry : entries) {
    std::string reason;
    bool any_ran = false;
    for (const Job& job : jobs_for(entry, config)) {
      const ProgramResult& ended = sent.at(job.gpu).get();
      reason = refusal(ended);
      if (!reason.empty()) continue;
      any_ran = true;
      if (gathered.insert(job.gpu).second) gather(job, ended, result);
    }
    if (!any_ran) record_no_node(entry, reason, records, config, result);
  }
  return result;
}

}  // namespace rockpack
