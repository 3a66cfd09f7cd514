// The limits of every zip and tar, whether it is read or written, and of the metadata in it.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <set>
#include <string>
#include <utility>

namespace rockpack {

constexpr uint64_t most_archive_entries = 1'000'000;

// For a count that an archive claims.
void require_few_entries(const std::string& archive, uint64_t entries);

// Takes each entry's header, and throws at the first that passes a limit, before any of its bytes are read.
class ArchiveTally {
 public:
  explicit ArchiveTally(std::string archive) : archive_(std::move(archive)) {}
  void add(const std::string& path, uint64_t size);

 private:
  std::string archive_;
  uint64_t entries_ = 0;
  uint64_t unpacked_bytes_ = 0;
};

// The paths of an archive that is being written.
class MemberPaths {
 public:
  // Throws if `path` escapes, is there already, is a name that installers refuse or passes a limit.
  void add(const std::string& path, uint64_t size);

 private:
  ArchiveTally tally_{"the package"};
  std::pmr::monotonic_buffer_resource memory_;
  // Half of a path's SHA-256 takes far less memory than the path does.
  std::pmr::set<std::pair<uint64_t, uint64_t>> digests_{&memory_};
};

}  // namespace rockpack
