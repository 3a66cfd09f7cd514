#include "core/cli/channel_flags.h"
#include "core/cli/console.h"
#include "formats/json.h"

namespace rockpack {
namespace {

ExitCode run_yank(const Arguments& arguments, Reporter& reporter) {
  const Project project = load_release_project(arguments);
  const ReleaseQuery release = read_release(arguments, project.config);
  const std::shared_ptr<const Store> store = open_source(arguments, project.config, reporter);
  store->check_writable();
  const std::vector<Listing> listings = find_release(*store, release);
  const bool dry_run = arguments.has("--dry-run");
  if (!dry_run) yank(*store, listings, arguments.text("--reason"), project.formats, project.config.rules);

  Json packages = Json::array();
  std::vector<std::string> lines;
  for (const Listing& listing : listings) {
    lines.push_back((dry_run ? "would yank " : "yanked ") + store->url(listing.path));
    packages.push_back({{"name", listing.name},
                        {"version", listing.version},
                        {"format", listing.format},
                        {"sha256", listing.sha256},
                        {"url", store->url(listing.path)}});
  }
  print_report(arguments, {{"channel", store->url("")}, {"dry_run", dry_run}, {"packages", packages}}, lines);
  return ExitCode::done;
}

}  // namespace

Command yank_command() {
  return {.summary = "Withdraw a release from a channel's indexes, deleting nothing",
          .operands = {release_operand},
          .flags = {from_flag,
                    {.names = "--reason", .value = "TEXT", .help = "What installers tell those who pin it"},
                    release_gpu_flag,
                    dry_run_flag,
                    config_flag,
                    plugin_flag,
                    json_flag},
          .run = run_yank};
}

}  // namespace rockpack
