// Turns files and folders on disk into entries.
#pragma once

#include "core/stage/staged_package.h"

namespace rockpack {

enum class Symlinks { keep, follow };

// Adds `source`, and all below it, at `path`, but for what `omit:` names. A link that is kept has the link
// itself as its source, until normalize_symlinks has seen it. A link that leads nowhere is never followed.
void add_from_disk(StagedPackage& package, const fs::path& source, Area area, const fs::path& path,
                   const Reason& reason, Symlinks symlinks);

}  // namespace rockpack
