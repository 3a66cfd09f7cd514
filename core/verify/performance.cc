// Reads the metrics that a test prints, and compares them with the baselines in earlier evidence.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/verify/checks.h"
#include "core/verify/probe_run.h"

namespace rockpack {
namespace {

// The last value that the output gives for the metric. A unit may follow the number.
std::optional<double> find_metric(const std::string& name, const std::string& output) {
  std::optional<double> value;
  for (const std::string& line : split(output, "\r\n")) {
    std::string_view rest = trim(line);
    if (!rest.starts_with(name)) continue;
    rest = trim(rest.substr(name.size()));
    if (!rest.starts_with(':') && !rest.starts_with('=')) continue;
    rest = trim(rest.substr(1));
    double number = 0;
    if (std::from_chars(rest.begin(), rest.end(), number).ec == std::errc() && std::isfinite(number))
      value = number;
  }
  return value;
}

// One target is sold in products of different speeds, and an emulator's numbers say nothing of either.
bool same_device(const DeviceEvidence& one, const DeviceEvidence& other) {
  return processor_of(one.target) == processor_of(other.target) && one.name == other.name &&
         one.hardware == other.hardware;
}

// The baseline comes from the newest earlier pass on the same kind of device. It is the better of that pass's
// own value and the baseline that it was compared with. So a series of small losses adds up, and fails in the
// end.
std::optional<double> find_baseline(const Metric& metric, const Check& check, const Evidence& run,
                                    const std::vector<Evidence>& baselines) {
  std::optional<double> newest;
  for (const Evidence& earlier : baselines) {
    if (earlier.name != run.name || earlier.format != run.format) continue;
    if (check.level == Level::gpu && !same_device(earlier.device, run.device)) continue;
    const Check* old = find_check(earlier, check);
    if (old == nullptr || old->outcome != Outcome::passed || !old->metrics.contains(metric.name)) continue;
    const double own = old->metrics.at(metric.name);
    const double before = old->baselines.contains(metric.name) ? old->baselines.at(metric.name) : own;
    newest = metric.higher_is_better ? std::max(own, before) : std::min(own, before);
  }
  return newest;
}

}  // namespace

void judge_metrics(const std::vector<Metric>& metrics, const std::string& output, const Evidence& run,
                   const std::vector<Evidence>& baselines, Check& check) {
  std::vector<std::string> verdicts;
  for (const Metric& metric : metrics) {
    const std::optional<double> value = find_metric(metric.name, output);
    if (!value) {
      fail(check, {.message = fmt::format("{} printed no number for {}", check.name(), metric.name),
                   .help = fmt::format("have it write a line such as \"{}: 1.5\" to stdout", metric.name)});
      continue;
    }
    check.metrics[metric.name] = *value;
    const std::optional<double> baseline = find_baseline(metric, check, run, baselines);
    verdicts.push_back(fmt::format("{} {:g} ({})", metric.name, *value,
                                   baseline ? fmt::format("baseline {:g}", *baseline) : "new baseline"));
    if (!baseline) continue;
    check.baselines[metric.name] = *baseline;
    const double loss = metric.higher_is_better ? *baseline - *value : *value - *baseline;
    if (loss <= metric.tolerance * std::abs(*baseline)) continue;
    fail(check, {.message = fmt::format("{} is {:g} in {}, more than {:g}% worse than its baseline of {:g}",
                                        metric.name, *value, check.name(), metric.tolerance * 100, *baseline),
                 .help = "if the loss is meant, run once with an empty --baseline folder"});
  }
  if (check.outcome == Outcome::passed && !verdicts.empty()) check.summary = join(verdicts, ", ");
}

}  // namespace rockpack
