// The `archive` format: a tar in the shape of an install prefix, which runs from wherever it is unpacked. It
// needs no installer, and no variables have to be set.
#pragma once

#include <rockpack/host.hpp>

namespace rockpack::archives {

// Where the modules of an input wheel go. No Python searches this folder unless the user puts it on
// PYTHONPATH, so the path need not name a version.
constexpr const char* wheel_site_packages = "lib/python3/site-packages";

sdk::Package plan(const sdk::Host& host, const sdk::PlanRequest& request);
sdk::Artifact write(const sdk::Host& host, const sdk::WriteRequest& request);
sdk::Package install(const sdk::Host& host, const sdk::InstallRequest& request);
sdk::Restamped restamp(const sdk::Host& host, const sdk::RestampRequest& request);

// Returns all files of the plan except the label. Their paths do not have the top folder yet.
std::vector<sdk::File> lay_out(const sdk::Host& host, const sdk::PlanRequest& request);

}  // namespace rockpack::archives
