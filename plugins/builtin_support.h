// What the built-in formats share, between the SDK and rockpack's own helpers.
#pragma once

#include <rockpack/plugin.hpp>

#include "base/error.h"
#include "base/file.h"
#include "formats/python_abi.h"

namespace rockpack {

// Those helpers throw rockpack's own Error. This carries its notes and help across the boundary:
// `.plan = keeping_help<plan>`.
template <auto function, class Request>
auto keeping_help(const sdk::Host& host, const Request& request) -> decltype(function(host, request)) {
  try {
    return function(host, request);
  } catch (const Error& error) {
    const Diagnostic& first = error.diagnostics().front();
    throw sdk::Failure({first.message, first.notes, first.help});
  }
}

// The payload's licences and those of what it bundles, named by their paths in a folder of licences.
inline std::vector<sdk::LicenseFile> licenses_of(const sdk::Payload& payload) {
  std::vector<sdk::LicenseFile> all = payload.license_files;
  for (const sdk::Origin& origin : payload.origins)
    for (const sdk::LicenseFile& file : origin.license_files)
      all.push_back({"bundled/" + origin.name + "/" + file.name, file.content});
  return all;
}

// A file of the .dist-info that installing the package left in its prefix, or "" if there is none.
inline std::string installed_text(const sdk::Host& host, const sdk::Payload& payload,
                                  const std::string& name) {
  for (const sdk::Entry& entry : payload.entries) {
    if (!payload.wheel.empty() || !entry.path.ends_with(".dist-info/" + name) ||
        !is_in_own_dist_info(entry.path, payload.name))
      continue;
    require_small_metadata(entry.path, host.size(entry.content));
    return host.text(entry.content);
  }
  return "";
}

}  // namespace rockpack
