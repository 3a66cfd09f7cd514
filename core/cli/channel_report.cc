#include "core/cli/channel_report.h"

#include <fmt/core.h>

#include "base/text.h"
#include "core/cli/console.h"
#include "core/sign/bundle.h"
#include "formats/json.h"

namespace rockpack {
namespace {

bool is_released(const PublishedPackage& package) { return package.judgement.released(); }

std::string to_string(Transfer transfer) {
  if (transfer == Transfer::none) return "none";
  return transfer == Transfer::uploaded ? "uploaded" : "present";
}

std::string address_of(const Destination& destination) {
  return destination.store ? destination.store->url("") : destination.policy.channel.url;
}

Json release_json(const std::vector<PublishedPackage>& packages, const Destination& destination) {
  Json report = {{"channel", address_of(destination)},
                 {"dry_run", destination.dry_run},
                 {"verdict", std::ranges::all_of(packages, is_released) ? "released" : "held"},
                 {"packages", Json::array()},
                 {"rows", Json::array()}};
  for (const PublishedPackage& package : packages) {
    const ArtifactRecord& record = package.record;
    const Json common = {{"name", record.name},        {"version", record.version},
                         {"format", record.format},    {"python", record.python.text},
                         {"file", record.dist_path()}, {"released", is_released(package)}};
    const std::string url =
        is_released(package) && destination.store ? destination.store->url(record.channel_path()) : "";
    report["packages"].emplace_back(common).update(
        {{"sha256", record.archive.sha256},
         {"size", record.archive.size},
         {"upload", to_string(package.transfer)},
         {"live_with_failure", package.is_live_with_failure},
         {"url", url},
         {"signature_url", url.empty() ? "" : url + bundle_suffix}});
    for (const GpuVerdict& each : package.judgement.verdicts)
      report["rows"].emplace_back(common).update(
          {{"gpu", each.gpu}, {"verdict", to_string(each.verdict)}, {"reason", each.reason}});
  }
  return report;
}

void print_release(const std::vector<PublishedPackage>& packages, const Destination& destination) {
  std::vector<std::vector<std::string>> rows{{"package", "GPU", "verdict", "reason"}};
  for (const PublishedPackage& package : packages) {
    const std::string label = fs::path(package.record.gpu_folder) / package.record.file_name();
    for (const GpuVerdict& each : package.judgement.verdicts)
      rows.push_back({label, each.gpu, replace_all(to_string(each.verdict), "_", " "), each.reason});
  }
  print_table(rows);

  const size_t released = std::ranges::count_if(packages, is_released);
  const size_t present = std::ranges::count(packages, Transfer::present, &PublishedPackage::transfer);
  std::string summary = destination.store
                            ? fmt::format("{} {} to {}", destination.dry_run ? "would publish" : "published",
                                          count_of(released, "package"), address_of(destination))
                            : count_of(released, "package") + " can go out";
  if (present != 0) summary += fmt::format(" ({} already there)", present);
  if (released != packages.size()) summary += fmt::format("; {} held back", packages.size() - released);
  print_result(summary);
}

void warn_of_unused(const std::vector<PublishedPackage>& packages, const std::string& flag,
                    const Reasons& given, Reasons Judgement::* used) {
  for (const auto& reason : given) {
    const auto uses_it = [&](const PublishedPackage& package) {
      return (package.judgement.*used).contains(reason.first);
    };
    if (std::ranges::any_of(packages, uses_it)) continue;
    print_diagnostic({.message = fmt::format("{} {} covers nothing here", flag, to_string(reason.first)),
                      .help = "it takes a name from the GPU column, or a member of a family there",
                      .severity = Severity::warning});
  }
}

}  // namespace

ExitCode report_release(const std::vector<PublishedPackage>& packages, const Destination& destination,
                        Json* json) {
  if (json) {
    *json = release_json(packages, destination);
  } else {
    print_release(packages, destination);
  }
  const bool all_released = std::ranges::all_of(packages, is_released);
  if (!all_released) {
    warn_of_unused(packages, "--waive", destination.policy.waivers, &Judgement::waivers);
    warn_of_unused(packages, "--supersede", destination.policy.supersessions, &Judgement::supersessions);
  }
  return all_released ? ExitCode::done : ExitCode::held_back;
}

ExitCode report_release(const std::vector<PublishedPackage>& packages, const Destination& destination,
                        const Arguments& arguments) {
  Json report;
  const ExitCode code = report_release(packages, destination, arguments.has("--json") ? &report : nullptr);
  if (arguments.has("--json")) print_json(report);
  return code;
}

void report_yank(const std::vector<Listing>& listings, const Store& store, const Arguments& arguments) {
  const bool dry_run = arguments.has("--dry-run");
  Json report = {{"channel", store.url("")}, {"dry_run", dry_run}, {"packages", Json::array()}};
  for (const Listing& listing : listings) {
    if (!arguments.has("--json"))
      print_result((dry_run ? "would yank " : "yanked ") + store.url(listing.path));
    report["packages"].push_back({{"name", listing.name},
                                  {"version", listing.version},
                                  {"format", listing.format},
                                  {"sha256", listing.sha256},
                                  {"url", store.url(listing.path)}});
  }
  if (arguments.has("--json")) print_json(report);
}

void report_pull(const PullPlan& plan, const Store& store, const fs::path& place,
                 const Arguments& arguments) {
  const bool dry_run = arguments.has("--dry-run");
  Json report = {{"channel", store.url("")},
                 {"dry_run", dry_run},
                 {"destination", place.string()},
                 {"packages", Json::array()},
                 {"other_requirements", plan.other_requirements}};
  for (const ArtifactRecord& record : plan.records) {
    if (!arguments.has("--json"))
      print_result(fmt::format("{} {} in {}", dry_run ? "would install" : "installed", record.channel_path(),
                               place.string()));
    report["packages"].push_back({{"name", record.name},
                                  {"version", record.version},
                                  {"format", record.format},
                                  {"gpus", record.gpus},
                                  {"sha256", record.archive.sha256},
                                  {"url", store.url(record.channel_path())}});
  }
  if (arguments.has("--json")) print_json(report);
}

void report_key_pair(const std::string& private_file, const std::string& public_file, const PublicKey& key,
                     bool as_json) {
  if (as_json) {
    print_json({{"private_key", private_file},
                {"public_key", public_file},
                {"fingerprint", key.fingerprint()},
                {"key_id", key.key_id()}});
  } else {
    print_result(fmt::format("{} signs (--key); keep it secret", private_file));
    print_result(fmt::format("{} checks (--trust); hand it out", public_file));
  }
}

}  // namespace rockpack
