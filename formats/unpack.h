// Unpacking that never writes outside its folder: a path that escapes, or that leads through a symlink, is
// refused. Symlinks may point anywhere, since none is ever followed. A file that is there already is
// replaced.
#pragma once

#include <vector>

#include "formats/packed.h"
#include "formats/tar_writer.h"

namespace rockpack {

// Writes files, symlinks and folders on all threads, and makes `folder` if it is missing.
void unpack_entries(const std::vector<TarEntry>& entries, const fs::path& folder);

// Gives a member's bytes to a sink. It works once, during the visit, and need not be called.
using ReadMember = std::function<void(const ByteSink&)>;

// For a hard link, `same_as` is the earlier file whose bytes it has.
using VisitMember = std::function<void(const TarEntry&, const std::string& same_as, const ReadMember&)>;

// These take a tar that is plain or compressed with zstd, bzip2 or gzip. `origin` names it in errors. Their
// entries have no content, and paths with no leading `./` or trailing `/`.
void read_tar(const Content& archive, const std::string& origin, const VisitMember& visit);
std::vector<TarEntry> unpack_tar(const Content& archive, const std::string& origin, const fs::path& folder);

}  // namespace rockpack
