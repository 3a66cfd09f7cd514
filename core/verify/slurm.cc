// `verify --slurm`: sends one `rockpack verify` for each GPU through srun, in parallel, and gathers the
// results.
#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "base/lists.h"
#include "base/text.h"
#include "core/dist/evidence_files.h"
#include "core/dist/stored_json.h"
#include "core/rocm/gpus.h"
#include "core/verify/levels.h"
#include "core/verify/verify.h"
#include "formats/json.h"

namespace rockpack {
namespace {

// Without --immediate, a job for a node that is down would wait forever. The config's options come later on
// the command line, so they override these.
const std::vector<std::string> default_options = {"--job-name=rockpack", "--nodes=1", "--ntasks=1",
                                                  "--immediate=3600"};

struct Job {
  std::string gpu;
  std::vector<std::string> options;
};

std::vector<GpuSpec> gpus_to_send(const RequiredRuns& required, const VerifyRequest& request,
                                  const Config& config) {
  std::vector<std::string> names = request.gpus;
  if (names.empty())
    for (const ArtifactId id : request.artifacts)
      for (const GpuSpec& gpu : required[id].gpus)
        if (!gpu.is_any()) names.push_back(gpu.name);
  if (names.empty())
    for (const auto& [gpu, options] : config.verify.slurm) names.push_back(gpu);
  if (names.empty()) {
    throw Error(Diagnostic{.message = "--slurm needs to know which GPUs to ask for",
                           .help = "name them with --gpu, or under verify.slurm in the config"},
                ExitCode::usage);
  }
  std::ranges::sort(names);
  return parse_gpu_specs(names, config.rules);
}

// The jobs for one GPU spec, with the options that `verify.slurm` gives for it or for its members. With none,
// there is a job for each member, which asks for the target as a node feature.
std::vector<Job> jobs_for(const GpuSpec& spec, const Config& config) {
  std::vector<Job> configured;
  for (const auto& [gpu, options] : config.verify.slurm) {
    const GpuSpec key = parse_gpu_specs({gpu}, config.rules).at(0);
    if (key.name == spec.name) return {{spec.name, options}};
    const auto holds = [&](const GpuSpec& family, const GpuSpec& one) {
      return one.targets.size() == 1 && is_member(family, one.targets[0], config.rules);
    };
    if (holds(spec, key)) configured.push_back({spec.targets.size() == 1 ? spec.name : key.name, options});
  }
  if (!configured.empty()) return configured;
  std::vector<Job> jobs;
  for (const std::string& target : spec.targets)
    jobs.push_back({target, {"--constraint=" + processor_of(target)}});
  return jobs;
}

// srun's error if it was given no node, or "". Inside an allocation it asks for a step, and its message says
// so.
std::string refusal(const ProgramResult& result) {
  for (const std::string& line : split(result.errors, "\n"))
    if (matches_any_glob({"srun: error: Unable to allocate resources*", "srun: error: Unable to create step*",
                          "srun: error: Invalid generic resource*"},
                         line))
      return line;
  return "";
}

// The generic resources that the job asks for, such as "nvme:100". The last request counts.
std::string generic_resources(const Job& job) {
  std::string resources = environment_variable("SLURM_GRES");
  for (size_t index = 0; index < job.options.size(); ++index) {
    const std::string& word = job.options[index];
    if (word.starts_with("--gres=")) resources = word.substr(word.find('=') + 1);
    if (word == "--gres" && index + 1 < job.options.size()) resources = job.options[index + 1];
  }
  return resources;
}

// Whether the user has already said which GPUs the job gets. "none" says that it gets none. A shard or an MPS
// share is a part of a GPU.
bool settles_gpus(const Job& job) {
  const auto is_request = [](const std::string& word) {
    return matches_any_glob({"--gpus*", "-G*", "*gres/gpu*", "*gres:gpu*"}, word);
  };
  return std::ranges::any_of(job.options, is_request) || !environment_variable("SLURM_GPUS").empty() ||
         matches_any_glob({"*gpu*", "*shard*", "*mps*", "none"}, generic_resources(job));
}

ProgramResult send(const Job& job, const std::vector<std::string>& command, Reporter& reporter) {
  const auto srun = [&](const std::vector<std::string>& request) {
    std::vector<std::string> arguments = {"srun"};
    for (const auto* words : {&default_options, &job.options, &request, &command}) append(arguments, *words);
    append(arguments, {"--gpu", job.gpu, "--json"});
    // With this set, srun would put a number before each line of the report.
    Variables environment = current_environment();
    environment.erase("SLURM_LABELIO");
    return run_program({.arguments = arguments, .environment = environment}, reporter);
  };
  if (settles_gpus(job)) return srun({});
  // On a cluster that manages GPUs as resources, a job that asks for none sees none. Any other cluster
  // refuses a job that asks for one. So ask first, and go without if that is refused.
  const std::string others = generic_resources(job);
  const ProgramResult result = srun({"--gres=" + (others.empty() ? "" : others + ",") + "gpu:1"});
  const bool has_none = matches_any_glob(
      {"*Invalid generic resource*", "*node configuration is not available*"}, refusal(result));
  return has_none ? srun({}) : result;
}

// Returns whether the job's report came through. A job that reaches its time limit writes none.
bool gather(const Job& job, const ProgramResult& ended, VerifyResult& result, Reporter& reporter) {
  for (const std::string& line : split(ended.errors, "\n"))
    reporter.status(fmt::format("[{}] {}", job.gpu, line));
  const Json report = Json::parse(ended.output, nullptr, false);
  if (report.is_object() && report.contains("evidence")) {
    for (const Json& run : report["evidence"])
      result.evidence.push_back(evidence_from_json(run, "a Slurm job's report"));
    result.code = more_severe(result.code, static_cast<ExitCode>(ended.exit_status));
    return true;
  }
  // Of a long output only the end is captured, so the report may not parse. The job has stored the same runs
  // in the dist, from where the caller reads them.
  const auto code = static_cast<ExitCode>(ended.exit_status);
  if (ended.signal == 0 && trim(ended.output).ends_with('}') &&
      (code == ExitCode::done || code == ExitCode::check_failed || code == ExitCode::not_run)) {
    result.code = more_severe(result.code, code);
    return false;
  }
  reporter.diagnostic(
      {.message = fmt::format("the Slurm job for {} {} with no report", job.gpu, describe_ending(ended)),
       .notes = {"the checks that it had ended are in the dist"},
       .help = "it needs enough time, and every node needs rockpack, the dist and the config at the paths "
               "that they have here"});
  result.code = more_severe(result.code, ended.exit_status == static_cast<int>(ExitCode::check_failed)
                                             ? ExitCode::check_failed
                                             : ExitCode::failed);
  return false;
}

// Every run that the artifacts' folders hold, by its time and its archive.
std::map<std::pair<std::string, std::string>, Evidence> stored_runs(const Manifest& manifest,
                                                                    const VerifyRequest& request) {
  std::set<fs::path> folders;
  for (const ArtifactId id : request.artifacts) folders.insert(request.evidence_for(manifest[id]).path());
  std::map<std::pair<std::string, std::string>, Evidence> runs;
  for (const fs::path& folder : folders)
    for (const FoundEvidence& found : search_evidence(folder))
      if (found.run) runs[{found.run->time, found.run->file}] = *found.run;
  return runs;
}

void record_no_node(const GpuSpec& spec, const std::string& reason, const Manifest& manifest,
                    const RequiredRuns& required, const VerifyRequest& request, const VerifyContext& context,
                    VerifyResult& result) {
  context.reporter.status(fmt::format("[{}] not run: {}", spec.name, reason));
  ManualPointer(context.reporter).follow({{CheckKind::device}, Level::gpu, Outcome::not_run});
  result.code = more_severe(result.code, ExitCode::not_run);
  for (const ArtifactId id : request.artifacts) {
    const ArtifactRecord& record = manifest[id];
    const auto gpus = choose_gpus(record, required[id].gpus, {spec}, context.config);
    if (!record.is_built() || !record.is_in_dist || !gpus || gpus->empty()) continue;
    Evidence evidence = new_evidence(manifest, id, Level::gpu);
    evidence.gpu = spec;
    evidence.checks.push_back(
        {{CheckKind::device}, Level::gpu, Outcome::not_run, "no Slurm node: " + reason});
    evidence_folder(record).add(evidence);
    result.evidence.push_back(evidence);
  }
}

}  // namespace

VerifyResult verify_on_slurm(const Manifest& manifest, const RequiredRuns& required,
                             const VerifyRequest& request, const std::vector<std::string>& command,
                             const VerifyContext& context) {
  const Config& config = context.config;
  Reporter& reporter = context.reporter;
  const PassTimer timer(reporter, "slurm");
  if (!find_program("srun")) {
    throw Error(Diagnostic{.message = "--slurm needs srun, which is not on PATH",
                           .help = "run it on the cluster's login node"},
                ExitCode::not_run);
  }
  const std::vector<GpuSpec> specs = gpus_to_send(required, request, config);
  auto known = stored_runs(manifest, request);
  std::map<std::string, std::shared_future<ProgramResult>> sent;
  for (const GpuSpec& spec : specs) {
    for (const Job& job : jobs_for(spec, config)) {
      if (sent.contains(job.gpu)) continue;
      reporter.status(fmt::format("[{}] srun {}", job.gpu, join(job.options, " ")));
      sent[job.gpu] = std::async(std::launch::async, send, job, command, std::ref(reporter));
    }
  }

  VerifyResult result;
  std::set<std::string> gathered;
  bool has_all_reports = true;
  for (const GpuSpec& spec : specs) {
    std::string reason;
    bool any_ran = false;
    for (const Job& job : jobs_for(spec, config)) {
      const ProgramResult& ended = sent.at(job.gpu).get();
      reason = refusal(ended);
      if (!reason.empty()) continue;
      any_ran = true;
      if (gathered.insert(job.gpu).second) has_all_reports &= gather(job, ended, result, reporter);
    }
    if (!any_ran) record_no_node(spec, reason, manifest, required, request, context, result);
  }
  if (has_all_reports) return result;
  for (const Evidence& run : result.evidence) known[{run.time, run.file}] = run;
  for (const auto& [key, run] : stored_runs(manifest, request))
    if (!known.contains(key))
      result.add({{run}, any_failed(run.checks) ? ExitCode::check_failed : ExitCode::done});
  return result;
}

}  // namespace rockpack
