#include "core/cli/channel_flags.h"
#include "core/cli/commands.h"
#include "core/cli/publish_step.h"
#include "core/support/console.h"

namespace rockpack {
namespace {

ExitCode run_publish(const Arguments& arguments) {
  const auto publish = prepare_publishing(arguments.value("--to").value_or(default_channel), arguments,
                                          load_release_project(arguments));
  const PublishOutcome outcome = publish(arguments.value("DIST").value());
  if (arguments.has("--json")) print_json_text(outcome.json);
  return outcome.code;
}

}  // namespace

Command publish_command() {
  std::vector<Flag> flags = publish_flags();
  flags.insert(flags.begin(), to_flag());
  flags.insert(flags.end(), {dry_run_flag(), config_flag(), plugin_flag(), json_flag()});
  return {.summary = "Gate, sign, upload and index the packages of a dist",
          .operands = {{.name = "DIST", .help = "The folder that build wrote"}},
          .flags = flags,
          .run = run_publish};
}

}  // namespace rockpack
