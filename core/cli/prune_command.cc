#include <fmt/core.h>

#include "base/text.h"
#include "base/values.h"
#include "core/channel/prune.h"
#include "core/cli/channel_flags.h"
#include "core/cli/console.h"
#include "formats/json.h"

namespace rockpack {
namespace {

PruneRule read_rule(const Arguments& arguments) {
  PruneRule rule{.includes_final = arguments.has("--include-final")};
  if (const auto keep = arguments.value("--keep")) {
    const int64_t count = parse_setting("--keep", *keep, parse_integer);
    if (count < 1)
      throw Error("--keep takes 1 or more: the newest release is never deleted", ExitCode::usage);
    rule.keep = count;
  }
  if (const auto age = arguments.value("--older-than"))
    rule.older_than = parse_setting("--older-than", *age, parse_age);
  if (!rule.keep && !rule.older_than)
    throw wrong_usage("prune needs a rule", "give --keep N, --older-than TIME or both");
  return rule;
}

std::string cause_of(const PruneEntry& entry) {
  if (entry.state == PruneEntry::State::gone) return "gone";
  return entry.state == PruneEntry::State::unlisted ? "unlisted" : "old";
}

Json report_of(const PrunePlan& plan, const Store& store, bool dry_run) {
  Json report = {{"channel", store.url("")},
                 {"dry_run", dry_run},
                 {"pruned", Json::array()},
                 {"kept", Json::array()},
                 {"abandoned_uploads", Json::array()}};
  for (const PruneEntry& entry : plan.entries) {
    const Listing& file = entry.listing;
    const bool goes = entry.why_kept.empty();
    report[goes ? "pruned" : "kept"].push_back({{"name", file.name},
                                                {"version", file.version},
                                                {"path", file.path},
                                                {"size", file.size},
                                                {"reason", goes ? cause_of(entry) : entry.why_kept}});
  }
  for (const StoredFile& upload : plan.abandoned_uploads) report["abandoned_uploads"].push_back(upload.key);
  return report;
}

void print_plan(const PrunePlan& plan, const Store& store, bool dry_run, Reporter& reporter) {
  const std::string verb = dry_run ? "would prune" : "pruned";
  size_t count = 0;
  uint64_t bytes = 0;
  for (const PruneEntry& entry : plan.entries) {
    if (!entry.why_kept.empty()) {
      reporter.detail(fmt::format("keeping {}: {}", entry.listing.path, entry.why_kept));
      continue;
    }
    print_result(fmt::format("{} {} ({})", verb, entry.listing.path, cause_of(entry)));
    ++count;
    if (entry.state != PruneEntry::State::gone) bytes += entry.listing.size;
  }
  for (const StoredFile& upload : plan.abandoned_uploads)
    print_result(fmt::format("{} {} (abandoned upload)", verb, upload.key));
  print_result(fmt::format("{} {} ({}) from {}, keeping {}", verb, count_of(count, "package"),
                           format_size(bytes), store.url(""), plan.entries.size() - count));
  if (const size_t finals = std::ranges::count(plan.entries, kept_as_final, &PruneEntry::why_kept);
      finals != 0)
    print_progress(fmt::format("note: {} of old final releases spared; --include-final prunes those too",
                               count_of(finals, "package")));
}

ExitCode run_prune(const Arguments& arguments, Reporter& reporter) {
  const PruneRule rule = read_rule(arguments);
  const Project project = load_release_project(arguments);
  const std::shared_ptr<const Store> store = open_source_for_writing(arguments, project.config, reporter);
  const ChannelContext channel{*store, project.formats, project.config.rules, reporter};
  const bool dry_run = arguments.has("--dry-run");
  PrunePlan plan = plan_prune(rule, channel);
  if (!dry_run) prune(plan, channel);
  if (arguments.has("--json")) {
    print_json(report_of(plan, *store, dry_run));
  } else {
    print_plan(plan, *store, dry_run, reporter);
  }
  return ExitCode::done;
}

}  // namespace

Command prune_command() {
  return {
      .summary = "Delete old builds from a channel, and entries whose files are gone",
      .details = "It needs --keep, --older-than or both.",
      .flags = {from_flag,
                {.names = "--keep", .value = "N", .help = "Keep the newest N releases of each package"},
                {.names = "--older-than",
                 .value = "TIME",
                 .help =
                     "Prune only what is older than this, such as 30d. The units are s, min, h, d, w and y"},
                {.names = "--include-final",
                 .help = "Prune final releases too, not only dev builds and pre-releases"},
                dry_run_flag,
                config_flag,
                plugin_flag,
                json_flag},
      .run = run_prune};
}

}  // namespace rockpack
