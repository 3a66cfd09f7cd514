// The three forms of `inspect`: for a terminal, for a program and for a browser.
#pragma once

#include "core/report/inspection.h"

namespace rockpack {

void print_report(const std::vector<Inspection>& inspections, const Config& config);
std::string json_report(const std::vector<Inspection>& inspections, const Config& config);
// One page that has no script and fetches nothing.
std::string html_report(const std::string& title, const std::vector<Inspection>& inspections,
                        const Config& config);

}  // namespace rockpack
