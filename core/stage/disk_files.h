// Turns files and folders on disk into staged files.
#pragma once

#include "core/stage/staged_package.h"

namespace rockpack {

enum class Symlinks { keep, follow };

// AMD's devel wheel has a library's shorter names as hard links, which staging treats as symlinks. If `file`
// is such a name, this returns the longest name of the same file in its folder. Otherwise it returns an empty
// path.
fs::path hard_linked_library(const fs::path& file);

// Adds `source` and all below it to the package at `path`, except what `omit:` names. A symlink that is kept
// has its own path on disk as its `source`, from which normalize_symlinks later decides what becomes of it.
// With Symlinks::follow, a dangling symlink is left out.
void add_from_disk(StagedPackage& package, const fs::path& source, Area area, const fs::path& path,
                   const Reason& reason, Symlinks symlinks);

}  // namespace rockpack
