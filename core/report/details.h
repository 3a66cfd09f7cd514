#pragma once

#include "core/report/inspection.h"

namespace rockpack {

// A ReadDetails that fills in all of Inspection::details.
void read_all_details(Inspection& inspection, const fs::path& prefix);

// The version of each package that it took files from, as far as its SBOM and its record say.
std::map<std::string, std::string> origins_of(const Inspection& inspection);

}  // namespace rockpack
