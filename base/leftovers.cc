#include "base/leftovers.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <ctime>
#include <mutex>
#include <random>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace rockpack {
namespace {

// On a shared file system, a lock taken on one machine may not be visible on another. So a file from another
// machine counts as abandoned only once it is this old.
constexpr time_t seconds_to_wait = time_t{24} * 3600;

const std::string& this_machine() {
  static const std::string mark = [] {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return fmt::format("rockpack-{:08x}-", static_cast<uint32_t>(std::hash<std::string_view>()(name.data())));
  }();
  return mark;
}

// Locks a file that was just made. Returns false if another run mistook it for a leftover in the moment
// before it was locked, in which case the caller makes another.
bool claim(const File& file) {
  if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0) return errno != EWOULDBLOCK;
  struct stat facts{};
  return fstat(file.descriptor(), &facts) != 0 || facts.st_nlink > 0;
}

void remove_if_abandoned(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return;
  const bool is_free = flock(descriptor, LOCK_SH | LOCK_NB) == 0;
  const bool is_in_use = !is_free && errno == EWOULDBLOCK;
  struct stat facts{};
  const bool is_old = fstat(descriptor, &facts) == 0 && facts.st_mtime + seconds_to_wait < std::time(nullptr);
  const bool is_local = path.filename().native().find(this_machine()) != std::string::npos;
  std::error_code ignored;
  if (!is_in_use && (is_old || (is_free && is_local))) fs::remove_all(path, ignored);
  close(descriptor);
}

}  // namespace

bool has_temporary_name(const std::string& name) {
  static const std::string digits = replace_all("xxxxxxxx", "x", "[0-9a-f]");
  return matches_glob(".rockpack-*.part", name) ||
         matches_glob(fmt::format("rockpack-{0}-{0}.tmp", digits), name);
}

File make_temporary_file(const fs::path& folder, mode_t mode) {
  std::random_device random;
  while (true) {
    File file(folder / fmt::format(".{}{:08x}{:08x}.part", this_machine(), random(), random()),
              O_RDWR | O_CREAT | O_EXCL, mode);
    if (claim(file)) return file;
  }
}

File make_temporary_folder(const fs::path& folder) {
  const fs::path real_folder = fs::weakly_canonical(fs::absolute(folder / "."));
  std::random_device random;
  while (true) {
    const fs::path path = real_folder / fmt::format("{}{:08x}.tmp", this_machine(), random());
    if (mkdir(path.c_str(), 0700) != 0) {
      if (errno == EEXIST) continue;
      throw_system_error("cannot make a folder in " + folder.string());
    }
    try {
      File opened(path, O_RDONLY | O_DIRECTORY);
      if (claim(opened)) return opened;
    } catch (const Error&) {
      // It is gone only if another run took it for a leftover.
      if (rmdir(path.c_str()) == 0 || errno != ENOENT) throw;
    }
  }
}

void remove_leftovers(const fs::path& folder) {
  static std::mutex mutex;
  static std::set<fs::path> seen;
  if (const std::lock_guard lock(mutex); !seen.insert(folder).second) return;
  std::error_code unreadable;
  for (fs::directory_iterator child(folder.empty() ? "." : folder, unreadable), end; child != end;
       child.increment(unreadable))
    if (has_temporary_name(child->path().filename())) remove_if_abandoned(child->path());
}

}  // namespace rockpack
