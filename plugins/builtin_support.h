// Code that the built-in formats share. Unlike other plugins, they use rockpack's own helpers in base/ and
// formats/ as well as the SDK.
#pragma once

#include <rockpack/plugin.hpp>

#include "base/error.h"
#include "base/file.h"
#include "formats/python_abi.h"

namespace rockpack {

// rockpack's helpers throw Error, of which the SDK would pass on only the message. This wrapper keeps the
// notes and the help too. Use it as in `.plan = keeping_help<plan>`.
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

// For a package that is made from a prefix: the text of a file in the .dist-info that installing the project
// left there. Returns "" if there is no such file.
std::string installed_text(const sdk::Host& host, const sdk::Payload& payload, const std::string& name);
// The text of a file in an input wheel's .dist-info, or else what installed_text returns.
std::string dist_info_text(const sdk::Host& host, const sdk::Payload& payload, const std::string& name);
// An input wheel's METADATA with the payload's name and version, since the config may give others.
sdk::Content restated_metadata(const sdk::Host& host, const sdk::Payload& payload, sdk::Content original);
// The projects that these lines of Requires-Dist ask for when no extra is named.
sdk::Strings names_required(const sdk::Strings& requirements, const std::string& architecture,
                            const PythonAbi& python);

// The glibc floor for a format that can only state a requirement on glibc, although its packages use the
// system's libstdc++ and zlib too. This is the oldest glibc whose manylinux policy also promises new enough
// versions of those. Returns "" for a package with no native code.
std::string glibc_floor(const sdk::Payload& payload);

// For file names: gfx90a:xnack- becomes gfx90a_xnackoff, and gfx110X-all becomes gfx110X_all.
std::string gpu_label(const std::string& gpu);

// Whether the path is that of a CMake or pkg-config file.
bool is_build_file(const std::string& path);
// Rewrites a CMake or pkg-config file, so that it finds `tree` by a path from its own folder wherever it
// named the prefix that it was built in. `path` is the file's own, and is relative to the same folder as
// `tree`.
std::string relocate_build_file(std::string text, const std::string& path, const std::string& tree,
                                const sdk::Payload& payload);

// A file's content, with the new version if it is one of the request's version files.
sdk::Content restamp_if_version_file(const sdk::Host& host, const sdk::RestampRequest& request,
                                     const std::string& path, sdk::Content content);

}  // namespace rockpack
