// The format `archive`: a tar in the shape of an install prefix, which runs from wherever it is unpacked.
#pragma once

#include <rockpack/host.hpp>

namespace rockpack::archives {

// Where the modules of an input wheel go. No Python looks there unasked, so the path names no version.
constexpr const char* wheel_site_packages = "lib/python3/site-packages";

sdk::Package plan(const sdk::Host& host, const sdk::PlanRequest& request);
sdk::Artifact write(const sdk::Host& host, const sdk::WriteRequest& request);
sdk::Package install(const sdk::Host& host, const sdk::InstallRequest& request);
sdk::Restamped restamp(const sdk::Host& host, const sdk::RestampRequest& request);

// The files of a plan, but for its label. Their paths do not have the top folder yet.
std::vector<sdk::File> lay_out(const sdk::Host& host, const sdk::PlanRequest& request);

}  // namespace rockpack::archives
