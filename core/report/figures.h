// The two drawings of the HTML report.
#pragma once

#include "core/report/inspection.h"
#include "formats/html.h"

namespace rockpack {

// Where the installed bytes go, by file and within a file by GPU. `gpus` gives each its colour.
Html treemap(const Package& package, const std::vector<std::string>& gpus, const Rules& rules);

// Which native file brings in which, and why. Empty if the package has none.
Html dependency_graph(const Inspection& inspection);

}  // namespace rockpack
