// The passes that `stage` runs over each package, before and after its closure.
#pragma once

#include "core/environment/environment.h"
#include "core/stage/rocm_tree.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// `components:`. They keep the paths that they have in the tree, since its CMake files count on them.
void add_components(StagedPackage& package, const RocmTree& tree, const Rules& rules);

// The rest run when all of the build's packages have their inputs.

// Where no package holds clang, hipcc cannot run. It gives way to a file that no shell takes for a command.
void disable_compiler_programs(StagedPackage& package, const std::vector<const StagedPackage*>& siblings);

// Makes the package depend on the siblings that its CMake files look for.
void add_cmake_siblings(StagedPackage& package, const std::vector<const StagedPackage*>& siblings);

// AMD's wheels of ROCm's libraries have their kernels in one more wheel for each GPU, which they do not
// require. Notes those that serve the libraries that the package uses. The closure must be complete.
void find_device_packages(StagedPackage& package, Environment& environment, const Rules& rules);

// One kpack archive serves many libraries, which may go to different packages. A bundled archive is the
// package's alone, so it loses the code of libraries that the package does not have.
void cut_bundled_archives(StagedPackage& package, const Rules& rules);

// The packages of one tree would each install an archive, or other data that several libraries read, at the
// same path. The one that the others need keeps it or, if they do not need each other, the first; the others
// depend on that one. Run it on each package in order, once all closures are complete.
void leave_shared_data(StagedPackage& package, const std::vector<const StagedPackage*>& siblings);

// Sets the versions to require of each dependency that need not be the very one that was linked to: as
// `pins:` says, or from its release on if the package uses only PyTorch's stable ABI. Returns the names of
// the pins that it used. The package must have all of its dependencies.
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
