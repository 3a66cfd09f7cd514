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
std::vector<sdk::LicenseFile> licenses_of(const sdk::Payload& payload);

// A file of the .dist-info that installing the package left in its prefix, or "" if there is none.
std::string installed_text(const sdk::Host& host, const sdk::Payload& payload, const std::string& name);
// The same, or that file of an input wheel's .dist-info.
std::string dist_info_text(const sdk::Host& host, const sdk::Payload& payload, const std::string& name);
// An input wheel's METADATA with the payload's name and version, since the config may give others.
sdk::Content restated_metadata(const sdk::Host& host, const sdk::Payload& payload, sdk::Content original);
// The projects that these lines of Requires-Dist ask for when no extra is named.
sdk::Strings names_required(const sdk::Strings& requirements, const std::string& architecture,
                            const PythonAbi& python);

// For a format that can ask only about glibc, though its packages use the host's libstdc++ and zlib too. This
// is the oldest glibc that comes with new enough ones, or "" with no native code.
std::string glibc_floor(const sdk::Payload& payload);

// For file names: gfx90a:xnack- becomes gfx90a_xnackoff, and gfx110X-all becomes gfx110X_all.
std::string gpu_label(const std::string& gpu);

// Whether it is CMake's or pkg-config's.
bool is_build_file(const std::string& path);
// Has such a file find `tree` from where it lies, in place of the prefix that it was built in. `path` and
// `tree` are relative to the same folder.
std::string relocate_build_file(std::string text, const std::string& path, const std::string& tree,
                                const sdk::Payload& payload);

// A file's content, with the new version if it is one of the request's version files.
sdk::Content restamp_if_version_file(const sdk::Host& host, const sdk::RestampRequest& request,
                                     const std::string& path, sdk::Content content);

}  // namespace rockpack
