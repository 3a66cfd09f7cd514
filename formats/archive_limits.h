#pragma once

#include <cstdint>
#include <string>

namespace rockpack {

// Throws, naming `origin`, if an archive is past the limits of unpack.h.
void require_within_limits(const std::string& origin, uint64_t entries, uint64_t unpacked_bytes);

// Throws unless `path` can name a member of an archive that rockpack writes.
void require_member_path(const std::string& path);

}  // namespace rockpack
