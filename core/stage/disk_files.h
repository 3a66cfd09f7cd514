// Turns files and folders on disk into staged files.
#pragma once

#include "core/stage/staged_package.h"

namespace rockpack {

enum class Symlinks { keep, follow };

// AMD's devel wheel has a library's shorter names as hard links, which count as symlinks. This is the longest
// name of the same file; empty for any other file.
fs::path hard_linked_library(const fs::path& file);

// Adds `source`, and all below it, at `path`, but for what `omit:` names. A symlink that is kept has
// itself as its source, until normalize_symlinks has seen it.  One that leads nowhere is never followed.
void add_from_disk(StagedPackage& package, const fs::path& source, Area area, const fs::path& path,
                   const Reason& reason, Symlinks symlinks);

}  // namespace rockpack
