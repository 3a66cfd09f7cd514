// `components:`
#pragma once

#include "core/stage/rocm_tree.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// They keep the paths that they have in the tree, since its CMake files count on them.
void add_components(StagedPackage& package, const RocmTree& tree, const Rules& rules);

// The rest run when all of the build's packages have their inputs.

// Where no package holds clang, hipcc cannot run. It gives way to a file that no shell takes for a command.
void disable_compiler_programs(StagedPackage& package, const std::vector<const StagedPackage*>& siblings);

// Makes the package depend on the siblings that its CMake files look for.
void add_cmake_siblings(StagedPackage& package, const std::vector<const StagedPackage*>& siblings);

}  // namespace rockpack
