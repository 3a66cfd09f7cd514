#include <algorithm>

#include "core/cli/console.h"
#include "core/cli/project.h"
#include "core/host/conformance.h"
#include "formats/json.h"

namespace rockpack {
namespace {

std::string to_text(Outcome outcome) { return outcome == Outcome::not_run ? "skipped" : to_string(outcome); }

ExitCode test_plugin(const Arguments& arguments, Reporter& reporter) {
  Formats formats;
  formats.load(arguments.text("FILE"));
  const Format& format = formats.all().front();
  const std::vector<ConformanceResult> results = check_conformance(format, reporter);
  const bool passed = std::ranges::count(results, Outcome::failed, &ConformanceResult::outcome) == 0;

  Json checks = Json::array();
  Table rows = {{"CHECK", "SAMPLE", "RESULT", "DETAIL"}};
  for (const auto& [check, sample, outcome, detail] : results) {
    checks.push_back(
        {{"check", check}, {"sample", sample}, {"result", to_text(outcome)}, {"detail", detail}});
    rows.push_back({check, sample, to_text(outcome), detail});
  }
  if (arguments.has("--json")) {
    print_json({{"format", format.info().name}, {"passed", passed}, {"checks", checks}});
  } else {
    print_table(rows);
  }
  return passed ? ExitCode::done : ExitCode::check_failed;
}

}  // namespace

Command plugin_test_command() {
  return {.summary = "Run the conformance kit on a plugin",
          .operands = {{.name = "FILE", .help = "The plugin"}},
          .flags = {json_flag},
          .run = test_plugin};
}

}  // namespace rockpack
