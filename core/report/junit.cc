// Writes the runs of `verify` as JUnit XML, which CI systems show as test results.
#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "base/text.h"
#include "core/report/report.h"
#include "formats/json.h"

namespace rockpack {
namespace {

// Replaces what XML cannot hold: control characters, bytes that are not UTF-8, U+FFFE and U+FFFF. A test's
// output may have any of them.
std::string for_xml(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' ' && byte != '\n' && byte != '\t'; }, '?');
  return replace_all(replace_all(valid_utf8(text), "\uFFFE", "\uFFFD"), "\uFFFF", "\uFFFD");
}

void set(pugi::xml_node node, const char* name, const std::string& value) {
  node.append_attribute(name) = for_xml(value).c_str();
}

void add_case(pugi::xml_node suite, const Evidence& run, const Check& check) {
  pugi::xml_node test = suite.append_child("testcase");
  set(test, "classname",
      fmt::format("{}.{}{}", run.name, to_string(check.level),
                  check.target.empty() ? "" : "." + check.target));
  set(test, "name", check.name());
  set(test, "time", fmt::format("{:.3f}", check.seconds));
  if (check.outcome == Outcome::passed) return;
  pugi::xml_node reason = test.append_child(is_failure(check.outcome) ? "failure" : "skipped");
  set(reason, "message", check.summary);
  if (is_failure(check.outcome)) set(reason, "type", to_string(check.outcome));
  std::string details;
  for (const Diagnostic& finding : check.findings) details += to_text(finding) + "\n";
  reason.text() = for_xml(details).c_str();
}

}  // namespace

std::string to_junit(const std::vector<Evidence>& runs) {
  pugi::xml_document document;
  pugi::xml_node suites = document.append_child("testsuites");
  for (const Evidence& run : runs) {
    pugi::xml_node suite = suites.append_child("testsuite");
    set(suite, "name", run.gpu.is_none() ? run.file : fmt::format("{} on {}", run.file, run.gpu.name));
    set(suite, "timestamp", run.time.substr(0, run.time.find('.')));
    set(suite, "tests", std::to_string(run.checks.size()));
    set(suite, "failures", std::to_string(std::ranges::count_if(run.checks, is_failure, &Check::outcome)));
    set(suite, "skipped", std::to_string(std::ranges::count(run.checks, Outcome::not_run, &Check::outcome)));
    std::map<std::string, std::string> facts = {{"sha256", run.sha256}};
    if (!run.device.target.empty())
      facts.insert({{"device", run.device.target}, {"hardware", run.device.hardware ? "true" : "false"}});
    pugi::xml_node properties = suite.append_child("properties");
    for (const auto& [name, value] : facts) {
      const pugi::xml_node property = properties.append_child("property");
      set(property, "name", name);
      set(property, "value", value);
    }
    for (const Check& check : run.checks) add_case(suite, run, check);
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace rockpack
