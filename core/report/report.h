// The forms of what `inspect`, `show` and `verify` report: for a terminal, a program or a browser.
#pragma once

#include <set>

#include "core/config/config.h"
#include "core/model/evidence.h"
#include "core/report/inspection.h"
#include "formats/html.h"
#include "formats/manylinux.h"

namespace rockpack {

// The first row is the heading. A table with no rows stands for an empty line.
using Table = std::vector<std::vector<std::string>>;

std::vector<Table> text_report(const std::vector<Inspection>& inspections, const Config& config);
std::string json_report(const std::vector<Inspection>& inspections, const Config& config);
// One page that has no script and fetches nothing.
std::string html_report(const std::string& title, const std::vector<Inspection>& inspections,
                        const Config& config);

// JUnit XML, with a test suite for each run and a test case for each check.
std::string to_junit(const std::vector<Evidence>& runs);

// The two functions below make the drawings of the HTML report.

// Shows where the installed bytes go, by file and within a file by GPU. A GPU's position in `gpus` decides
// its colour.
Html treemap(const Package& package, const std::vector<std::string>& gpus, const Rules& rules);

// Which native file brings in which, and why. Empty if the package has none.
Html dependency_graph(const Inspection& inspection);

// What a wheel asks of the machine that it is installed on, as it is and once it is repaired.
struct WheelAudit {
  // The lowest platform tag that is true of the wheel as it is. Empty if it has no native code.
  std::string tag;
  PlatformNeeds repaired;
  // The libraries that it needs, does not hold, and cannot expect on every system. Each has its path on this
  // machine, which is empty if it was not found.
  std::map<std::string, fs::path> libraries;
  // The symbol versions that it needs from each system library.
  std::map<std::string, std::set<std::string>> versions;
};

WheelAudit audit_wheel(const fs::path& wheel, const Config& config, bool checks_isa);

}  // namespace rockpack
