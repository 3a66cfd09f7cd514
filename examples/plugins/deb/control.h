// A package's control file, and the Packages page that lists many of them.
#pragma once

#include <rockpack/values.hpp>

namespace deb {

namespace sdk = rockpack::sdk;

std::string control_file(const sdk::PlanRequest& request, const std::string& prefix);
// The first line of a field, or "".
std::string field(const std::string& control, const std::string& name);
// Everything that the host needs to know about a package, except its files.
sdk::Package describe(const std::string& control);

std::string merge_packages_page(const std::string& old_page, const std::vector<sdk::Change>& changes);

}  // namespace deb
