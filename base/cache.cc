#include "base/cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/error.h"
#include "base/leftovers.h"

namespace rockpack {
namespace {

struct CacheFile {
  fs::path path;
  uint64_t size = 0;
  std::pair<int64_t, int64_t> used;  // Seconds and nanoseconds.

  void add_to(CacheUsage& usage) const {
    usage.entries += is_cache_entry(path) ? 1 : 0;
    usage.bytes += size;
  }
};

std::vector<CacheFile> least_recent_first(const fs::path& folder) {
  std::vector<CacheFile> files;
  for (const fs::path& path : list_cache_files(folder)) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    files.push_back(
        {path, static_cast<uint64_t>(status.st_size), {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
  }
  std::ranges::sort(files, {}, &CacheFile::used);
  return files;
}

}  // namespace

fs::path default_cache_folder() {
  // The XDG specification says to ignore a relative path.
  if (const char* base = std::getenv("XDG_CACHE_HOME"); base != nullptr && base[0] == '/')
    return fs::path(base) / "rockpack";
  if (const char* home = std::getenv("HOME"); home != nullptr && home[0] != '\0')
    return fs::path(home) / ".cache/rockpack";
  return {};
}

bool is_cache_entry(const fs::path& path) {
  return path.extension() == cached_member_extension || path.extension() == cached_bundle_extension;
}

std::vector<fs::path> list_cache_files(const fs::path& cache_folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(cache_folder / cache_version_folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path extension = entry->path().extension();
    if (is_cache_entry(entry->path()) || extension == cached_source_extension ||
        extension == cached_note_extension || extension == ".part")
      paths.push_back(entry->path());
  }
  return paths;
}

CacheUsage cache_usage(const fs::path& folder) {
  CacheUsage usage;
  for (const CacheFile& file : least_recent_first(folder)) file.add_to(usage);
  return usage;
}

CacheUsage trim_cache(const fs::path& folder, uint64_t limit) {
  remove_leftovers(folder / cache_version_folder);
  const std::vector<CacheFile> files = least_recent_first(folder);
  CacheUsage total;
  for (const CacheFile& file : files) file.add_to(total);
  CacheUsage removed;
  for (const CacheFile& file : files) {
    if (limit != 0 && total.bytes - removed.bytes <= limit) break;
    if (unlink(file.path.c_str()) != 0 && errno != ENOENT)
      throw_system_error("cannot remove " + file.path.string());
    file.add_to(removed);
  }
  return removed;
}

}  // namespace rockpack
