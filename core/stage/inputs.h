// The files that a package starts from.
#pragma once

#include "core/stage/staged_package.h"

namespace rockpack {

// Adds the members of the config's `wheel`, which also gives the package its name and version. Throws if the
// wheel does not match its RECORD.
void add_wheel(StagedPackage& package);

// Adds what `files:` names. Each source is a file, a folder whose content is taken, or a glob.
void add_mapped_files(StagedPackage& package);

// Notes a folder that the package's text files may name as their prefix.
void add_build_prefix(Payload& payload, const fs::path& folder);

}  // namespace rockpack
