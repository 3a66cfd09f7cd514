#include "core/model/evidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/digest.h"
#include "base/file.h"
#include "base/own_version.h"
#include "base/text.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr std::string_view evidence_kind = "rockpack-evidence";
constexpr int evidence_schema = 1;
constexpr std::array best_to_worst = {Outcome::passed, Outcome::not_run, Outcome::timed_out, Outcome::failed};

std::string stored_name(Outcome outcome) { return replace_all(to_string(outcome), " ", "_"); }

Outcome parse_outcome(const std::string& text) {
  for (const Outcome outcome : best_to_worst)
    if (stored_name(outcome) == text) return outcome;
  throw Error(fmt::format("'{}' is not an outcome", text));
}

Json check_to_json(const Check& check) {
  Json findings = Json::array();
  for (const Diagnostic& finding : check.findings) {
    findings.push_back({{"severity", finding.severity == Severity::error ? "error" : "warning"},
                        {"message", finding.message},
                        {"notes", finding.notes},
                        {"help", finding.help}});
  }
  return {{"name", check.name},
          {"level", to_string(check.level)},
          {"outcome", stored_name(check.outcome)},
          {"summary", check.summary},
          {"findings", findings},
          {"seconds", check.seconds},
          {"metrics", check.metrics},
          {"log", check.log}};
}

Check check_from_json(const Json& json) {
  Check check{.name = json.at("name"),
              .level = parse_level(json.at("level")),
              .outcome = parse_outcome(json.at("outcome")),
              .summary = json.at("summary"),
              .seconds = json.at("seconds"),
              .metrics = json.at("metrics"),
              .log = json.at("log")};
  for (const Json& finding : json.at("findings")) {
    check.findings.push_back(
        {.message = finding.at("message"),
         .notes = finding.at("notes"),
         .help = finding.at("help"),
         .severity = finding.at("severity") == "error" ? Severity::error : Severity::warning});
  }
  return check;
}

Evidence evidence_from_json(const Json& json) {
  const Json& device = json.at("device");
  Evidence evidence{.file = json.at("file"),
                    .sha256 = json.at("sha256"),
                    .name = json.at("name"),
                    .format = json.at("format"),
                    .time = json.at("time"),
                    .level = parse_level(json.at("level")),
                    .gpu = json.at("gpu"),
                    .device = {.target = device.at("target"),
                               .name = device.at("name"),
                               .driver_version = device.at("driver_version"),
                               .runtime_version = device.at("runtime_version"),
                               .hardware = device.at("hardware")}};
  for (const Json& check : json.at("checks")) evidence.checks.push_back(check_from_json(check));
  return evidence;
}

}  // namespace

std::string to_string(Outcome outcome) {
  constexpr std::array names = {"passed", "failed", "timed out", "not run"};
  return names.at(static_cast<size_t>(outcome));
}

std::string time_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T", gmtime_r(&now.tv_sec, &parts));
  return fmt::format("{}.{:06}Z", text.data(), now.tv_nsec / 1000);
}

const Check* worst_check(const Evidence& evidence, Level level) {
  const auto rank = [](const Check& check) { return std::ranges::find(best_to_worst, check.outcome); };
  const Check* worst = nullptr;
  for (const Check& check : evidence.checks)
    if (check.level == level && (worst == nullptr || rank(check) > rank(*worst))) worst = &check;
  return worst;
}

Outcome outcome_of(const Evidence& evidence, Level level) {
  const Check* worst = worst_check(evidence, level);
  return worst == nullptr ? Outcome::not_run : worst->outcome;
}

std::string to_json_text(const Evidence& evidence) {
  Json checks = Json::array();
  for (const Check& check : evidence.checks) checks.push_back(check_to_json(check));
  const DeviceEvidence& device = evidence.device;
  return to_json_text(Json{{"kind", evidence_kind},
                           {"schema", evidence_schema},
                           {"rockpack", rockpack_version()},
                           {"file", evidence.file},
                           {"sha256", evidence.sha256},
                           {"name", evidence.name},
                           {"format", evidence.format},
                           {"time", evidence.time},
                           {"level", to_string(evidence.level)},
                           {"gpu", evidence.gpu},
                           {"device",
                            {{"target", device.target},
                             {"name", device.name},
                             {"driver_version", device.driver_version},
                             {"runtime_version", device.runtime_version},
                             {"hardware", device.hardware}}},
                           {"checks", checks}});
}

Evidence parse_evidence(std::string_view text, const std::string& origin) {
  const Json json = parse_stored(text, origin, evidence_kind, evidence_schema);
  try {
    return evidence_from_json(json);
  } catch (const std::exception& error) {
    throw Error(fmt::format("{} is damaged: {}", origin, error.what()));
  }
}

fs::path write_evidence(const Evidence& evidence, const fs::path& folder) {
  const std::string text = to_json_text(evidence);
  // Named by its content, so that runners never choose one name for different runs.
  const fs::path path = folder / fmt::format("{}.{}.json", percent_encode(evidence.file, "+").substr(0, 200),
                                             to_hex(sha256(text)).substr(0, 16));
  write_file(path, text);
  return path;
}

std::vector<Evidence> read_evidence(const fs::path& folder) {
  std::vector<Evidence> runs;
  if (!fs::is_directory(folder)) return runs;
  for (const fs::path& file : fs::directory_iterator(folder))
    if (file.extension() == ".json") runs.push_back(parse_evidence(read_file(file), file));
  std::ranges::sort(runs, {}, [](const Evidence& run) { return std::tie(run.time, run.file, run.gpu); });
  return runs;
}

}  // namespace rockpack
