#include <fmt/core.h>

#include "base/text.h"
#include "core/channel/kept_settings.h"
#include "core/cli/channel_flags.h"
#include "core/cli/console.h"
#include "formats/json.h"

namespace rockpack {
namespace {

ExitCode run_reindex(const Arguments& arguments, Reporter& reporter) {
  const Project project = load_release_project(arguments);
  const Destination destination = open_channel(arguments.text("--from"), arguments, project.config, reporter);
  const Store& store = *destination.store;
  // This throws if there is no channel, which keeps the next lines from creating one at a mistyped address.
  Catalog(store).names();
  keep_settings(destination);
  const UpdatedOffer offer =
      update_offer({.rewrites_all = true}, {store, project.formats, project.config.rules, reporter});
  print_report(
      arguments,
      {{"channel", store.url("")}, {"packages", offer.files}, {"withdrawn", offer.withdrawals.size()}},
      {fmt::format("indexed {} in {}, of which {} withdrawn", count_of(offer.files, "package"), store.url(""),
                   offer.withdrawals.size())});
  return ExitCode::done;
}

}  // namespace

Command reindex_command() {
  return {.summary = "Write a channel's indexes again from its catalog, as after it was copied",
          .flags = {from_flag, weaken_policy_flag, config_flag, plugin_flag, json_flag},
          .run = run_reindex};
}

}  // namespace rockpack
