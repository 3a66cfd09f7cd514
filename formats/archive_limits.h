// The limits on every zip and tar, and on the metadata in it. They keep a damaged or hostile archive from
// using up memory, disk or time, and are far above real use. They hold for writing too, so that rockpack
// never makes an archive that it would refuse to read.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <set>
#include <string>
#include <utility>

namespace rockpack {

constexpr uint64_t most_archive_entries = 1'000'000;

// Throws if the number of entries that an archive claims is past the limit.
void require_few_entries(const std::string& archive, uint64_t entries);

// Adds up an archive's entries from their headers. It throws at the first entry that passes a limit, before
// any of that entry's bytes are read.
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
  // To find duplicates it keeps half of each path's SHA-256, which takes far less memory than the path.
  std::pmr::set<std::pair<uint64_t, uint64_t>> digests_{&memory_};
};

}  // namespace rockpack
