// Puts the files of packages into a source checkout, for `pull --into`.
#pragma once

#include "base/reporter.h"
#include "core/model/record.h"
#include "core/plugin/format.h"

namespace rockpack {

// Whether the file has a NUL byte near its start, which is how git tells binary files from text.
bool is_binary(const PackageFile& file);

struct DownloadedPackage {
  ArtifactRecord record;  // From its signed statement.
  fs::path archive;
};

// Lays packages out in a source checkout as they would lie in site-packages, so that the checkout's Python
// files find their binaries. A package with native files outside site-packages is laid out as a prefix
// instead.
//
// The user's work is never overwritten. This replaces only what a build makes, and what an earlier pull put
// there that nobody has changed since. It never writes through a symlink at a file's own path.
void unpack_into_checkout(const std::vector<DownloadedPackage>& packages, const fs::path& checkout,
                          const std::optional<PythonVersion>& python, const Formats& formats,
                          Reporter& reporter);

}  // namespace rockpack
