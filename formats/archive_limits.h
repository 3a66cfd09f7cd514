#pragma once

#include <cstdint>
#include <string>
#include <unordered_set>

namespace rockpack {

// Throws, naming `origin`, if an archive is past the limits of unpack.h.
void require_within_limits(const std::string& origin, uint64_t entries, uint64_t unpacked_bytes);

// The paths of an archive that is being written.
class MemberPaths {
 public:
  // Throws if `path` escapes, is there already or is a name that installers refuse.
  void add(const std::string& path);

 private:
  std::unordered_set<std::string> paths_;
};

}  // namespace rockpack
