// `rockpack matrix` prints one job for each pair of a runner and a Python, in the shape of GitHub's
// `strategy.matrix`.
#include <fmt/core.h>

#include "base/text.h"
#include "core/cli/console.h"
#include "core/cli/project.h"
#include "core/dist/dist.h"
#include "core/verify/matrix.h"
#include "formats/json.h"

namespace rockpack {
namespace {

Json job_json(const RunnerJob& job) {
  // Workflows name their uploads after the job, and GitHub allows no colon there, as in gfx90a:xnack-.
  const std::string name = replace_all(job.gpu, ":", "_") + (job.python.empty() ? "" : "-py" + job.python);
  return {
      {"name", name}, {"gpu", job.gpu}, {"runner", job.labels}, {"python", job.python}, {"files", job.files}};
}

ExitCode print_matrix(const Arguments& arguments, Reporter& reporter) {
  auto [config, formats] = load_release_project(arguments);
  const std::optional<std::string> dist = arguments.value("DIST");
  const Manifest manifest = dist ? Dist(*dist, formats, reporter).read() : Manifest();
  learn_gpu_names(config, manifest);
  const Matrix matrix =
      dist ? matrix_for(manifest, required_runs(manifest, config), config) : matrix_for(config);

  for (const auto& [file, why] : matrix.without_job)
    reporter.detail(fmt::format("{} gets no job: {}", file, why));
  // A job with no runner would wait in the queue, and hold up the release of all the others.
  for (const std::string& gpu : matrix.gpus_without_runner) {
    reporter.warning({.message = fmt::format("no runner for GPU {}, so it gets no job", gpu),
                      .help = "add its runner's labels under verify.runners, or publish with --waive"});
  }
  Json jobs = Json::array();
  for (const RunnerJob& job : matrix.jobs) jobs.push_back(job_json(job));
  print_json_text(Json{{"include", jobs}}.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
  return ExitCode::done;
}

}  // namespace

Command matrix_command() {
  return {.summary = "Print the GPU verify jobs as one line of JSON, with runner labels from the config",
          .operands = {{.name = "DIST",
                        .help = "The dist to verify. Without one, the jobs are for the config's GPUs",
                        .required = false}},
          .flags = {config_flag, plugin_flag, json_flag},
          .run = print_matrix};
}

}  // namespace rockpack
