#include "core/channel/release.h"
#include "core/cli/channel_flags.h"
#include "core/cli/channel_report.h"
#include "core/cli/commands.h"
#include "core/support/console.h"

namespace rockpack {
namespace {

ExitCode run_status(const Arguments& arguments) {
  const Config config = load_release_project(arguments).config;
  const Destination destination{
      .policy = read_gate_policy(arguments.value("--to").value_or(default_channel), arguments, config),
      .dry_run = true};
  std::vector<ReportedPackage> packages;
  for (const Upload& shipment : judge_dist(arguments.value("DIST").value(), destination.policy, config))
    packages.push_back({shipment.statement.record, shipment.statement.judgement});
  const PublishOutcome outcome = report_release(packages, destination, arguments.has("--json"));
  if (arguments.has("--json")) print_json_text(outcome.json);
  return outcome.code;
}

}  // namespace

Command status_command() {
  std::vector<Flag> flags = gate_flags();
  flags.insert(
      flags.begin(),
      {.names = "--to", .value = "URL", .help = "The channel whose policy applies; it is not contacted"});
  flags.insert(flags.end(), {config_flag(), plugin_flag(), json_flag()});
  return {.summary = "Show the gate's verdict for each package and GPU",
          .operands = {{.name = "DIST", .help = "The folder that build wrote"}},
          .flags = flags,
          .run = run_status};
}

}  // namespace rockpack
