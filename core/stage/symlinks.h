#pragma once

#include "base/error.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// Decides what becomes of each symlink among a package's inputs. One that leads to a file or folder of this
// package or of a sibling stays, and is made relative. One that leads elsewhere is replaced by what it leads
// to. One that leads nowhere is left out, with a warning.
void normalize_symlinks(StagedPackage& package, const std::vector<const StagedPackage*>& siblings,
                        Diagnostics& diagnostics);

// Sets each remaining symlink's `resolves_to`, once the files of all packages are read.
void resolve_symlinks(StagedPackage& package, const std::vector<const StagedPackage*>& siblings);

}  // namespace rockpack
