// The three forms of `inspect`: for a terminal, for a program and for a browser; and JUnit for `verify`.
#pragma once

#include "core/model/evidence.h"
#include "core/report/inspection.h"

namespace rockpack {

// The first row is the heading. A table with no rows stands for an empty line.
using Table = std::vector<std::vector<std::string>>;

std::vector<Table> text_report(const std::vector<Inspection>& inspections, const Config& config);
std::string json_report(const std::vector<Inspection>& inspections, const Config& config);
// One page that has no script and fetches nothing.
std::string html_report(const std::string& title, const std::vector<Inspection>& inspections,
                        const Config& config);

// A suite for each run and a case for each check.
std::string to_junit(const std::vector<Evidence>& runs);

}  // namespace rockpack
