#pragma once

#include <cstdint>
#include <memory_resource>
#include <string>
#include <unordered_set>
#include <utility>

namespace rockpack {

// Throws, naming `origin`, if an archive is past the limits of unpack.h.
void require_within_limits(const std::string& origin, uint64_t entries, uint64_t unpacked_bytes);

// The paths of an archive that is being written.
class MemberPaths {
 public:
  // Throws if `path` escapes, is there already or is a name that installers refuse.
  void add(const std::string& path);

 private:
  // Half of a path's SHA-256 takes a third of the memory that the path does.
  using Digest = std::pair<uint64_t, uint64_t>;
  struct FirstWord {
    size_t operator()(const Digest& digest) const noexcept { return digest.first; }
  };

  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_set<Digest, FirstWord> digests_{&memory_};
};

}  // namespace rockpack
