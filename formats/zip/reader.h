#pragma once

#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

struct ZipMember {
  std::string path;
  Content content;  // Inflated as it is read; never unpacked to disk or held whole.
  bool executable = false;
  bool symlink = false;  // The content is then the symlink's target.
};

// The files of a zip, in its order and without its directory entries. Throws, naming the archive, if it is
// corrupt, a path escapes or is there twice, or a limit is exceeded.
std::vector<ZipMember> read_zip(const fs::path& archive);

// What read_zip accepts, but Python's installers refuse or misread.
std::vector<std::string> find_installer_faults(const fs::path& archive);

// Makes whatever packs all of a member fail, naming it, unless it has this raw SHA-256.
void expect_sha256(const ZipMember& member, std::string digest);

// Throws unless every zip member that `content` draws on has its CRC and its expected SHA-256. Whatever
// packs or unpacks calls this; after a member was read to its end, it costs nothing more.
void check_zip_sources(const Content& content);

}  // namespace rockpack
