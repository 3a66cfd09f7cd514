// Puts the files of packages into a source checkout, for `pull --into`.
#pragma once

#include "base/reporter.h"
#include "core/model/record.h"
#include "core/plugin/format.h"

namespace rockpack {

bool is_binary(const PackageFile& file);

struct DownloadedPackage {
  ArtifactRecord record;  // From its signed statement.
  fs::path archive;
};

// Lays packages out in a source checkout as they would lie in site-packages, so that its Python files find
// their binaries. It replaces only what a build makes, and what it put there itself. Packages with native
// files outside site-packages keep the shape of a prefix.
void unpack_into_checkout(const std::vector<DownloadedPackage>& packages, const fs::path& checkout,
                          const std::optional<PythonVersion>& python, const Formats& formats,
                          Reporter& reporter);

}  // namespace rockpack
