// The files of an installed package that are not text.
#pragma once

#include "core/dist/dist.h"

namespace rockpack {

bool is_binary(const PackageFile& file);

struct DownloadedPackage {
  ArtifactRecord record;  // From its signed statement.
  fs::path archive;
};

// Lays packages out in a source checkout as they would lie in site-packages, so that its Python files find
// their binaries. Text files that the checkout has are left alone. Packages with native files outside
// site-packages keep the shape of a prefix.
void drop_into_checkout(const std::vector<DownloadedPackage>& packages, const fs::path& checkout,
                        const std::string& python_version, const Formats& formats);

}  // namespace rockpack
