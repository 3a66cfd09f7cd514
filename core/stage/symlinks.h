#pragma once

#include "base/error.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// Decides what becomes of each symlink among a package's inputs. One that leads to a file or folder of this
// package or of a sibling stays a link, and is made relative. One that leads elsewhere gives way to what it
// leads to. One that leads nowhere is left out, with a warning. Entries may change places, so this comes
// before anything that refers to them.
void normalize_symlinks(StagedPackage& package, const std::vector<const StagedPackage*>& siblings,
                        Diagnostics& diagnostics);

// Sets each remaining link's `resolves_to`, once the entries of all packages are read and in their places.
void resolve_symlinks(StagedPackage& package, const std::vector<const StagedPackage*>& siblings);

}  // namespace rockpack
