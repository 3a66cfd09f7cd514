// Unpacking that never writes outside its folder: a path that escapes, or that leads through a symlink, is
// refused. Symlinks may point anywhere, since none is ever followed. A file that is there already is
// replaced.
#pragma once

#include <vector>

#include "formats/tar.h"

namespace rockpack {

// Writes files, symlinks and folders on all threads, and makes `folder` if it is missing.
void unpack_entries(const std::vector<TarEntry>& entries, const fs::path& folder);

// Accepts the same archives as read_tar, and returns the entries as read_tar gives them.
std::vector<TarEntry> unpack_tar(const Content& archive, const std::string& origin, const fs::path& folder);

}  // namespace rockpack
