// The hooks get libc's names through `asm`, since its headers declare some of them inline, and some not at
// all.
#include "runtime/probe/file_hooks.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <type_traits>

#include "runtime/probe/protocol.h"

namespace rockpack::probe {
namespace {

// A program that searches a large folder would otherwise fill the report.
constexpr int most_refusals = 100;

// The enclosure is read on first use and never freed, since other libraries call the hooks before our
// constructors would run and after our destructors. Reading it calls the hooks too, so nothing is hidden
// until that is done.
const Reach* reach() {
  static std::atomic<bool> has_begun = false;
  static std::atomic<const Reach*> read = nullptr;
  if (environ != nullptr && !has_begun.exchange(true))
    if (const char* file = std::getenv(enclosure_variable);
        file != nullptr && !RealPath(AT_FDCWD, file).text().empty())
      read = new Reach(read_pairs(file), Reach::Paths::real);
  return read;
}

struct Opened {
  std::mutex mutex;
  std::set<std::string> files;
};
Opened* opened = nullptr;

enum class Use { asks, asks_of_link, reads, writes };

Use by_open_flags(int flags) { return (flags & (O_WRONLY | O_CREAT)) != 0 ? Use::writes : Use::reads; }
Use by_mode(const char* mode) { return mode[0] == 'r' ? Use::reads : Use::writes; }
Use by_at_flags(int flags) { return (flags & AT_SYMLINK_NOFOLLOW) != 0 ? Use::asks_of_link : Use::asks; }

template <class Result, class... Arguments>
Result forward(void* function, int folder, const char* path, Use use, Arguments... arguments) {
  const auto next = [&] { return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...); };
  const bool is_noted = use == Use::reads && opened != nullptr;
  if (use == Use::writes || !(is_noted || (reach() != nullptr && reach()->is_limited()))) return next();
  Result failure{};
  if constexpr (std::is_integral_v<Result>) failure = -1;
  const RealPath real(folder, path, use == Use::asks_of_link ? O_NOFOLLOW : 0);
  if (is_hidden(real)) {
    if (static std::atomic<int> count = 0; ++count <= most_refusals) report("refused", real.text());
    errno = ENOENT;
    return failure;
  }
  const Result result = next();
  if (is_noted && !real.text().empty() && result != failure) {
    const std::lock_guard lock(opened->mutex);
    opened->files.emplace(real.text());
  }
  return result;
}

// Most folders have nothing hidden in them. Finding that out once for a folder spares a check of each entry.
bool shows_all_of(DIR* folder) {
  static thread_local std::pair<dev_t, ino_t> last;
  static thread_local bool answer = false;
  struct stat status{};
  syscall(SYS_fstat, dirfd(folder), &status);
  if (last != std::pair(status.st_dev, status.st_ino))
    answer = reach()->shows_all_of(RealPath(dirfd(folder), ".").text());
  last = {status.st_dev, status.st_ino};
  return answer;
}

dirent* next_visible(void* function, DIR* folder) {
  for (;;) {
    dirent* entry = reinterpret_cast<dirent* (*)(DIR*)>(function)(folder);
    if (entry == nullptr || reach() == nullptr || !reach()->is_limited() || shows_all_of(folder) ||
        !is_hidden(RealPath(dirfd(folder), entry->d_name)))
      return entry;
  }
}

// Before 2.33, libc.so has no stat, lstat or fstatat to forward to: programs get them from a static library.
// The probe's own code calls the hooks of those names all the same, so these stand in for libc's.
int kernel_fstatat(int folder, const char* path, void* to, int flags) {
  return static_cast<int>(syscall(SYS_newfstatat, folder, path, to, flags));
}
int kernel_stat(const char* path, void* to) { return kernel_fstatat(AT_FDCWD, path, to, 0); }
int kernel_lstat(const char* path, void* to) {
  return kernel_fstatat(AT_FDCWD, path, to, AT_SYMLINK_NOFOLLOW);
}

}  // namespace

bool is_hidden(const RealPath& path) { return reach() != nullptr && reach()->hides(path.text()); }

void note_opened_files() {
  opened = new Opened;
  // A forked child stops noting files, since another thread may have held the lock at the moment of the fork.
  pthread_atfork(nullptr, nullptr, [] { opened = nullptr; });
}

std::set<std::string> opened_files() {
  const std::lock_guard lock(opened->mutex);
  return opened->files;
}

#define DEFINE(Result, name, parameters, ...)                              \
  [[gnu::visibility("default")]] Result hook_##name parameters asm(#name); \
  Result hook_##name parameters {                                          \
    static void* const next = dlsym(RTLD_NEXT, #name);                     \
    return __VA_ARGS__;                                                    \
  }
#define HOOK(Result, name, parameters, folder, use, ...) \
  DEFINE(Result, name, parameters, forward<Result>(next, folder, path, use, __VA_ARGS__))
#define HOOK_WITH_64(Result, name, ...) HOOK(Result, name, __VA_ARGS__) HOOK(Result, name##64, __VA_ARGS__)
#define HOOK_OR(fallback, name, parameters, ...) \
  DEFINE(int, name, parameters, forward<int>(next ? next : reinterpret_cast<void*>(fallback), __VA_ARGS__))
#define STAT_HOOK(name, ...) \
  HOOK_OR(kernel_##name, name, __VA_ARGS__) HOOK_OR(kernel_##name, name##64, __VA_ARGS__)

using Path = const char*;
// open's mode is a variadic argument, which Linux's calling conventions pass as they do a named one.
HOOK_WITH_64(int, open, (Path path, int flags, int mode), AT_FDCWD, by_open_flags(flags), path, flags, mode)
HOOK_WITH_64(int, openat, (int at, Path path, int flags, int mode), at, by_open_flags(flags), at, path, flags,
             mode)
HOOK_WITH_64(void*, fopen, (Path path, const char* mode), AT_FDCWD, by_mode(mode), path, mode)
HOOK(void*, opendir, (Path path), AT_FDCWD, Use::asks, path)
HOOK(int, access, (Path path, int mode), AT_FDCWD, Use::asks, path, mode)
HOOK(int, euidaccess, (Path path, int mode), AT_FDCWD, Use::asks, path, mode)
HOOK(int, eaccess, (Path path, int mode), AT_FDCWD, Use::asks, path, mode)
HOOK(int, faccessat, (int at, Path path, int mode, int flags), at, by_at_flags(flags), at, path, mode, flags)
STAT_HOOK(stat, (Path path, void* to), AT_FDCWD, path, Use::asks, path, to)
STAT_HOOK(lstat, (Path path, void* to), AT_FDCWD, path, Use::asks_of_link, path, to)
STAT_HOOK(fstatat, (int at, Path path, void* to, int flags), at, path, by_at_flags(flags), at, path, to,
          flags)
HOOK(int, statx, (int at, Path path, int flags, unsigned mask, void* to), at, by_at_flags(flags), at, path,
     flags, mask, to)
HOOK(int, execv, (Path path, void* words), AT_FDCWD, Use::asks, path, words)
HOOK(int, execve, (Path path, void* words, void* variables), AT_FDCWD, Use::asks, path, words, variables)
// NOLINTBEGIN(bugprone-reserved-identifier)
// Files that were built with _FORTIFY_SOURCE call the first two for open. Those built for a glibc before 2.33
// call the rest for stat.
HOOK(int, __open_2, (Path path, int flags), AT_FDCWD, by_open_flags(flags), path, flags)
HOOK(int, __open64_2, (Path path, int flags), AT_FDCWD, by_open_flags(flags), path, flags)
HOOK_WITH_64(int, __xstat, (int version, Path path, void* to), AT_FDCWD, Use::asks, version, path, to)
HOOK_WITH_64(int, __lxstat, (int version, Path path, void* to), AT_FDCWD, Use::asks_of_link, version, path,
             to)
HOOK_WITH_64(int, __fxstatat, (int version, int at, Path path, void* to, int flags), at, by_at_flags(flags),
             version, at, path, to, flags)
// NOLINTEND(bugprone-reserved-identifier)
DEFINE(dirent*, readdir, (DIR * folder), next_visible(next, folder))
DEFINE(dirent*, readdir64, (DIR * folder), next_visible(next, folder))

}  // namespace rockpack::probe
