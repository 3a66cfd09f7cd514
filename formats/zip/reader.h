// Reads zip archives in place. A member's CRC and SHA-256 are checked as a side effect of reading it.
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

// Describes each thing in the archive that read_zip accepts, but that pip or uv would refuse or misread.
std::vector<std::string> find_installer_faults(const fs::path& archive);

// Records the raw SHA-256 that the member should have. Nothing is read now: check_zip_sources later throws,
// naming the member, if it has another.
void expect_sha256(const ZipMember& member, std::string digest);

// Throws unless every zip member that `content` draws on has the right CRC and its expected SHA-256. All code
// that packs or unpacks must call this. It costs nothing for a member that has been read to its end.
void check_zip_sources(const Content& content);

}  // namespace rockpack
