#include "core/channel/failure_reports.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "core/gate/gpu_verdict.h"
#include "core/sign/bundle.h"

namespace rockpack {
namespace {

std::string report_key(const std::string& path) { return path + ".failure" + bundle_suffix; }

std::string report_key(const ArtifactRecord& record) { return report_key(record.channel_path()); }

std::vector<Evidence> failures_among(std::vector<Evidence> runs) {
  std::erase_if(runs, [](const Evidence& run) { return !any_failed(run.checks); });
  return runs;
}

// Parses a report without checking its signature. The result is empty if there is no report for these bytes.
FailureReport peek_report(const std::optional<std::string>& bundle, const Store& store,
                          const ArtifactRecord& record) {
  if (!bundle) return {};
  const std::string origin = store.url(report_key(record));
  FailureReport report = parse_failure_report(peek_bundle(*bundle, origin), origin);
  return report.file.sha256 == record.archive.sha256 ? report : FailureReport();
}

// Whether `known` accounts for each of `runs`. A statement keeps only the last of the runs that repeat each
// other, so a later repeat of a run counts as well as the run itself.
bool holds_all(const std::vector<Evidence>& known, const std::vector<Evidence>& runs) {
  return std::ranges::all_of(runs, [&](const Evidence& run) {
    return std::ranges::any_of(
        known, [&](const Evidence& each) { return each.time >= run.time && repeats(each, run); });
  });
}

// The digests of the siblings that a package was published with. Its `needs` name those of its own build, and
// its runs also name those that it requires by name alone.
Digests siblings_of(const Statement& statement) {
  Digests digests;
  for (const Evidence& run : statement.evidence)
    if (run.sha256 == statement.record.archive.sha256) digests = run.siblings;
  for (const ChannelFile& file : statement.needs) digests[fs::path(file.path).filename()] = file.sha256;
  return digests;
}

std::string describe_failure(const Evidence& run) {
  const auto failed = std::ranges::find_if(run.checks, is_failure, &Check::outcome);
  const bool names_gpu = failed->level == Level::gpu && !run.device.target.empty();
  return (names_gpu ? "on " + run.device.target + ", " : "") + reason_from(*failed);
}

void store_report(const FailureReport& report, const ArtifactRecord& record, const Destination& destination) {
  const Store& store = *destination.store;
  store.update({report_key(record), "application/json", [&](const std::optional<std::string>& earlier) {
                  // Another publisher may have reported another failure meanwhile. That one still stands,
                  // even if this report supersedes its own.
                  const std::vector<Evidence> theirs =
                      failures_among(peek_report(earlier, store, record).evidence);
                  FailureReport merged = report;
                  if (!holds_all(report.evidence, theirs)) merged.failure = describe_failure(theirs.back());
                  append(merged.evidence, theirs);
                  drop_repeats(merged.evidence);
                  return destination.signer.value().sign(to_json_text(merged));
                }});
}

void warn_that_it_is_live(const ArtifactRecord& record, const std::string& failure,
                          const Destination& destination, Reporter& reporter) {
  const Store& store = *destination.store;
  const Listing listing = listing_of(record);
  const auto is_yanked = [&](const Listing& each) { return each.path == listing.path && each.yanked; };
  if (std::ranges::any_of(Catalog(store).listings(record.name), is_yanked)) return;
  reporter.warning(
      {.message = fmt::format("{} is already live, and has failed: {}", store.url(listing.path), failure),
       .notes =
           {destination.dry_run
                ? "a dry run does not record that in the channel"
                : "the channel withdraws it, and what needs it, until a later pass supersedes the failure"},
       .help = fmt::format(
           "to withdraw it for good, run `rockpack yank {}=={} --from {}{} --reason TEXT`", record.name,
           listing.version, store.url(""),
           record.gpu_folder.empty() || record.gpus.empty() ? "" : " --gpu " + record.gpus.front())});
}

}  // namespace

std::vector<Evidence> reported_failures(const Store& store, const ArtifactRecord& record) {
  if (!record.has_file()) return {};
  return failures_among(peek_report(store.read(report_key(record)), store, record).evidence);
}

std::string reported_failure(const Store& store, const std::string& path) {
  const std::string origin = store.url(report_key(path));
  const std::optional<std::string> bundle = store.read(report_key(path));
  return bundle ? parse_failure_report(peek_bundle(*bundle, origin), origin).failure
                : "its report is missing";
}

void add_failure_report(const Store& store, Statement& statement, const std::vector<PublicKey>& trusted) {
  const std::string origin = store.url(report_key(statement.record));
  const std::optional<std::string> bundle = store.read(report_key(statement.record));
  const FailureReport report =
      bundle ? parse_failure_report(open_bundle(*bundle, trusted, origin), origin) : FailureReport();
  if (report.file.sha256 != statement.record.archive.sha256)
    throw Error(
        fmt::format("the catalog lists a failure report, and {} is missing or for another file", origin),
        ExitCode::check_failed);
  statement.late_failure = report.failure;
  append(statement.evidence, report.evidence);
  sort_evidence(statement.evidence);
}

bool report_late_failures(const Statement& statement, const Destination& destination, Reporter& reporter) {
  const Store& store = *destination.store;
  const ArtifactRecord& record = statement.record;
  std::vector<Evidence> failures = failures_among(statement.outdated);
  append(failures, failures_among(statement.evidence));
  const std::string key = record.channel_path() + bundle_suffix;
  const std::optional<std::string> bundle = failures.empty() ? std::nullopt : store.read(key);
  if (!bundle) return false;
  const Statement live = parse_statement(peek_bundle(*bundle, store.url(key)), store.url(key));
  // The dist's siblings may have been built again since the file was published. A failure counts against the
  // live file only if it happened with the siblings that the channel has.
  std::erase_if(failures, [&](const Evidence& run) {
    Digests siblings = siblings_of(live);
    std::erase_if(siblings, [&](const auto& each) { return !run.siblings.contains(each.first); });
    return run.sha256 == record.archive.sha256 && !first_untested(run, siblings).empty();
  });
  if (live.record.archive.sha256 != record.archive.sha256 || failures.empty()) return false;

  FailureReport report = peek_report(store.read(report_key(record)), store, record);
  append(report.evidence, live.evidence);
  const bool is_superseded = statement.judgement.released() && holds_all(statement.evidence, failures);
  const bool is_news = !holds_all(report.evidence, failures) || (is_superseded && !report.failure.empty());
  if (is_news) {
    report = {{record.channel_path(), record.archive.sha256},
              is_superseded ? "" : describe_failure(failures.back()),
              statement.evidence};
    append(report.evidence, failures);
  }
  if (!destination.dry_run && !report.file.path.empty()) {
    if (is_news) store_report(report, record, destination);
    Catalog(store).edit(record.name, [&](CatalogPage& page) {
      for (Listing& listing : page.files) {
        if (listing.path != record.channel_path()) continue;
        listing.has_failure_report = true;
        listing.is_superseded = reported_failure(store, listing.path).empty();
      }
    });
  }
  if (!report.failure.empty()) warn_that_it_is_live(record, report.failure, destination, reporter);
  return !report.failure.empty();
}

}  // namespace rockpack
