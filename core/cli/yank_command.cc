#include <fmt/core.h>

#include "core/channel/yank.h"
#include "core/cli/channel_flags.h"
#include "core/cli/console.h"
#include "formats/json.h"

namespace rockpack {
namespace {

ExitCode run_yank(const Arguments& arguments, Reporter& reporter) {
  const Project project = load_release_project(arguments);
  const ReleaseQuery release = read_release(arguments, project.config);
  const std::shared_ptr<const Store> store = open_source_for_writing(arguments, project.config, reporter);
  const std::vector<Listing> listings = find_release(*store, release);
  const bool dry_run = arguments.has("--dry-run");
  const std::vector<WithdrawnFile> files = yank(listings, arguments.text("--reason"), dry_run,
                                                {*store, project.formats, project.config.rules, reporter});

  Json report = {{"channel", store->url("")},
                 {"dry_run", dry_run},
                 {"packages", Json::array()},
                 {"withdrawn", Json::array()}};
  std::vector<std::string> lines;
  for (const auto& [listing, withdrawal] : files) {
    const bool is_named = find_listing(listings, listing.path) != nullptr;
    const std::string url = store->url(listing.path);
    lines.push_back(is_named ? (dry_run ? "would yank " : "yanked ") + url
                             : fmt::format("{} {}, which cannot be installed without that",
                                           dry_run ? "would withdraw" : "withdrew", url));
    if (withdrawal.is_hidden) lines.back() += " (out of the index, since a package that stays pins it)";
    report[is_named ? "packages" : "withdrawn"].push_back({{"name", listing.name},
                                                           {"version", listing.version},
                                                           {"format", listing.format},
                                                           {"sha256", listing.sha256},
                                                           {"url", url},
                                                           {"hidden", withdrawal.is_hidden}});
  }
  print_report(arguments, report, lines);
  return ExitCode::done;
}

}  // namespace

Command yank_command() {
  return {.summary = "Withdraw a release from a channel's indexes, deleting nothing",
          .operands = {release_operand},
          .flags = {from_flag,
                    {.names = "--reason",
                     .value = "TEXT",
                     .help = "Give a reason, which installers show to users who pin this release"},
                    release_gpu_flag,
                    dry_run_flag,
                    config_flag,
                    plugin_flag,
                    json_flag},
          .run = run_yank};
}

}  // namespace rockpack
