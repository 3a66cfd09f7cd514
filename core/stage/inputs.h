// The files that a package starts from.
#pragma once

#include "core/stage/staged_package.h"

namespace rockpack {

// The members of `package.wheel`, which also gives the package its name and version.
void add_wheel(StagedPackage& package);

// `files:`
void add_mapped_files(StagedPackage& package);

// Notes a folder that the package's text files may name as their prefix.
void add_build_prefix(Payload& payload, const fs::path& folder);

}  // namespace rockpack
