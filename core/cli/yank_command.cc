#include "core/cli/channel_flags.h"
#include "core/cli/channel_report.h"
#include "core/cli/commands.h"

namespace rockpack {
namespace {

ExitCode run_yank(const Arguments& arguments, Reporter& reporter) {
  const Project project = load_release_project(arguments);
  const ReleaseQuery release = read_release(arguments, project.config);
  const std::shared_ptr<const Store> store = open_source(arguments, project.config, reporter);
  store->check_writable();
  const std::vector<Listing> listings = find_release(*store, release);
  if (!arguments.has("--dry-run"))
    yank(*store, listings, arguments.value("--reason").value_or(""), project.formats, project.config.rules);
  report_yank(listings, *store, arguments);
  return ExitCode::done;
}

}  // namespace

Command yank_command() {
  return {.summary = "Withdraw a release from a channel's indexes, deleting nothing",
          .operands = {release_operand()},
          .flags = {from_flag(),
                    {.names = "--reason", .value = "TEXT", .help = "What installers tell those who pin it"},
                    release_gpu_flag(),
                    dry_run_flag(),
                    config_flag(),
                    plugin_flag(),
                    json_flag()},
          .run = run_yank};
}

}  // namespace rockpack
