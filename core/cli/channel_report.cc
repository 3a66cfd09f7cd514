// The report of the gate's verdicts that `status`, `publish`, `promote` and `build --publish` print.
#include <fmt/core.h>

#include "base/text.h"
#include "core/cli/channel_flags.h"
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
         {"offered", package.is_offered},
         {"url", url},
         {"signature_url", url.empty() ? "" : url + bundle_suffix}});
    for (const GpuVerdict& each : package.judgement.verdicts)
      report["rows"].emplace_back(common).update(
          {{"gpu", each.gpu}, {"verdict", to_string(each.verdict)}, {"reason", each.reason}});
  }
  return report;
}

void print_release(const std::vector<PublishedPackage>& packages, const Destination& destination) {
  Table rows{{"package", "GPU", "verdict", "reason"}};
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

// Warns of each --waive or --supersede that applied to no package. When something is held back, such a flag
// has probably named the wrong GPU.
void warn_of_unused(const std::vector<PublishedPackage>& packages, const std::string& flag,
                    const Reasons& given, Reasons Judgement::* used) {
  for (const auto& reason : given) {
    // A failure is judged first, so a flag for that GPU may be right and merely not have been reached.
    const auto has_failed = [&](const GpuVerdict& each) {
      return each.gpu == to_string(reason.first) && each.verdict > Verdict::not_run;
    };
    const auto uses_it = [&](const PublishedPackage& package) {
      return (package.judgement.*used).contains(reason.first) ||
             std::ranges::any_of(package.judgement.verdicts, has_failed);
    };
    if (std::ranges::any_of(packages, uses_it)) continue;
    print_diagnostic({.message = fmt::format("{} {} covers nothing here", flag, to_string(reason.first)),
                      .help = "it takes a name from the GPU column, or a member of a family there; --waive "
                              "is for a run that is lacking, and --supersede for one that failed",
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

}  // namespace rockpack
