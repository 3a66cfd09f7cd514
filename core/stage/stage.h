// From a config's packages to payloads. It reads headers and tables, and copies and runs nothing.
#pragma once

#include "base/error.h"
#include "core/model/payload.h"

namespace rockpack {

// One payload for each package, and for each wheel that a package's glob matches. Each comes after the
// siblings that it needs. Missing libraries are collected in `diagnostics`.
std::vector<Payload> stage_packages(const Config& config, Diagnostics& diagnostics);

// The place of the sibling that `payload` knows by this name. Wheels for several Pythons share a name.
size_t find_sibling(const std::vector<Payload>& payloads, const Payload& payload, const std::string& name);

}  // namespace rockpack
