// The passes that `stage` runs over each package, before and after its closure.
#pragma once

#include "core/environment/environment.h"
#include "core/stage/rocm_tree.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// Adds the files of `components:`. They keep the paths that they have in the tree, since its CMake files
// count on them.
void add_components(StagedPackage& package, const RocmTree& tree, const Rules& rules);

// The rest run when all of the build's packages have their inputs.

// hipcc and hipconfig cannot run unless some package holds clang, but HIP's CMake files insist that they
// exist. So they become plain text files, which are not executable and so shadow no real ones on PATH.
void disable_compiler_programs(StagedPackage& package, const std::vector<const StagedPackage*>& siblings);

// Makes the package depend on the siblings that its CMake files look for.
void add_cmake_siblings(StagedPackage& package, const std::vector<const StagedPackage*>& siblings);

// AMD's wheels of ROCm's libraries keep their kernels in a further wheel for each GPU, which they do not
// require. A dependency that was built with --split-gpus does the same. This notes the installed device
// packages that serve the libraries which the package uses. The closure must be complete.
void find_device_packages(StagedPackage& package, Environment& environment, const Rules& rules);

// One kpack archive holds the code of many libraries. A bundled copy serves only this package, so the code of
// libraries that the package does not have is cut out of it.
void cut_bundled_archives(StagedPackage& package, const Rules& rules);

// If libraries in several packages of one tree read the same data, such as a kpack archive, each package
// would install it at the same path. Only one keeps it, and the others depend on that one. It is the package
// that the others need anyway or, if they do not need each other, the first. Run this on each package in
// order, once all closures are complete.
void leave_shared_data(StagedPackage& package, const std::vector<const StagedPackage*>& siblings);

// Sets the `limits` of each dependency that need not be the exact version that was linked to. They come from
// `pins:`. A package that uses only PyTorch's stable ABI instead requires that minor release or a later one.
// Returns the names of the pins that were used. The package must have all of its dependencies by now.
std::set<std::string> apply_pins(StagedPackage& package, const Rules& rules, Diagnostics& diagnostics);

// Gives the libraries that compile kernels at run time a private copy of the headers that their rules name,
// and warns of what they will still lack. The closure must be complete.
void add_run_time_headers(StagedPackage& package, const Rules& rules, Diagnostics& diagnostics);

// Finds where the files that are not the user's own came from, for their licences and the SBOM: conda-meta,
// then dpkg or rpm, then the ROCm tree's own folder of licences.
void attach_origins(const StagedPackage& package, Environment& environment, const Rules& rules);

// Warns of programs and libraries that name their install prefix, or a path from which the package took
// files. No RPATH moves such a path, so on a user's machine they find nothing there, or another version's
// files.
void warn_of_compiled_paths(const StagedPackage& package, Diagnostics& diagnostics);

}  // namespace rockpack
