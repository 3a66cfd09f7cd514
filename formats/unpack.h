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

struct TarMember {
  std::string path;  // Without a leading `./` or a trailing `/`.
  TarEntry::Kind kind = TarEntry::Kind::file;
  uint64_t size = 0;
  std::string link_target;
  bool executable = false;
  std::string same_as;  // For a hard link: the earlier file whose bytes it has. Its own size is 0.
};

// Gives a member's bytes to a sink. It works once, during the visit, and need not be called.
using ReadMember = std::function<void(const ByteSink&)>;

// These take a tar that is plain or compressed with zstd, bzip2 or gzip. `origin` names it in errors.
void read_tar(const Content& archive, const std::string& origin,
              const std::function<void(const TarMember&, const ReadMember&)>& visit);
std::vector<TarMember> unpack_tar(const Content& archive, const std::string& origin, const fs::path& folder);

}  // namespace rockpack
