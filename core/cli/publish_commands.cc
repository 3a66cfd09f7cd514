#include "core/channel/release.h"
#include "core/cli/channel_flags.h"

namespace rockpack {
namespace {

ExitCode run_publish(const Arguments& arguments, Reporter& reporter) {
  auto [config, formats] = load_release_project(arguments);
  const Dist dist(arguments.text("DIST"), formats, reporter);
  learn_gpu_names(config, dist.read());
  const Destination destination =
      open_destination(arguments.value("--to").value_or(default_channel), arguments, config, reporter);
  const std::vector<Upload> uploads = judge_dist(dist, destination, config, reporter);
  const std::vector<PublishedPackage> published =
      publish(uploads, destination, formats, config.rules, reporter);
  return report_release(published, destination, arguments);
}

ExitCode run_status(const Arguments& arguments, Reporter& reporter) {
  auto [config, formats] = load_release_project(arguments);
  const Dist dist(arguments.text("DIST"), formats, reporter);
  learn_gpu_names(config, dist.read());
  const Destination destination{
      .policy = read_gate_policy(arguments.value("--to").value_or(default_channel), arguments, config),
      .dry_run = true};
  std::vector<PublishedPackage> packages;
  for (const Upload& upload : judge_dist(dist, destination, config, reporter))
    packages.push_back({upload.statement.record, upload.statement.judgement});
  return report_release(packages, destination, arguments);
}

}  // namespace

Command publish_command() {
  const Flag to{
      .names = "--to",
      .value = "URL",
      .help =
          "The channel, as s3://BUCKET/PREFIX, a folder or its name in the config. The default is ./channel"};
  return {.summary = "Gate, sign, upload and index the packages of a dist",
          .operands = {{.name = "DIST", .help = "The folder that build wrote"}},
          .flags = join_flags({{to}, publish_flags(), {dry_run_flag, config_flag, plugin_flag, json_flag}}),
          .run = run_publish};
}

Command status_command() {
  const Flag to{.names = "--to",
                .value = "URL",
                .help = "Apply the policy that the config gives this channel. The channel is not contacted"};
  return {.summary = "Show the gate's verdict for each package and GPU",
          .operands = {{.name = "DIST", .help = "The folder that build wrote"}},
          .flags = join_flags({{to}, gate_flags(), {config_flag, plugin_flag, json_flag}}),
          .run = run_status};
}

}  // namespace rockpack
