// The files that a package starts from.
#pragma once

#include "core/stage/rocm_tree.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// The members of `package.wheel`, which also gives the package its name and version.
void add_wheel(StagedPackage& package);

// `files:`
void add_mapped_files(StagedPackage& package);

// `components:`. They keep the paths that they have in the tree, since its CMake files count on them.
void add_components(StagedPackage& package, const RocmTree& tree, const Rules& rules);

}  // namespace rockpack
