// The functions of libc that the stand-in interposes. They redirect the driver's paths into the stand-in's
// folder, and answer requests on the driver's descriptors. Everything else is passed on. They get their names
// through `asm`, since libc's headers declare some of them inline, and some not at all.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <type_traits>

#include "runtime/stand_in/stand_in.h"

namespace rockpack::stand_in {
namespace {

using Path = const char*;
using Status = struct stat*;

class Moved {
 public:
  explicit Moved(Path path) : original_(path), moved_(is_ours(path) ? root() + path : "") {}
  Path path() const { return moved_.empty() ? original_ : moved_.c_str(); }

 private:
  Path original_;
  std::string moved_;
};

// Nothing is written to the files that stand for the devices, so they may be read-only.
bool is_device(Path path) { return is_ours(path) && path[1] == 'd'; }
int open_flags(Path path, int flags) { return is_device(path) ? flags & ~O_ACCMODE : flags; }
int access_mode(Path path, int mode) { return is_device(path) ? mode & ~W_OK : mode; }

// Logs a file of GPU code that was opened. Libraries keep such code in files with these endings.
template <class Result>
Result noted(Path path, Result opened) {
  static constexpr std::array endings = {".hsaco", ".co", ".gpucode", ".kpack", ".aks2", ".kdb"};
  Result failure{};
  if constexpr (std::is_integral_v<Result>) failure = -1;
  if (opened != failure &&
      std::ranges::any_of(endings, [&](Path ending) { return std::string_view(path).ends_with(ending); }))
    log_event("code " + std::string(path));
  return opened;
}

// A descriptor is recognized by the inode of its file, so dup, fcntl and close need not be interposed.
std::optional<Node> node_behind(int descriptor) {
  struct stat status{};
  return syscall(SYS_fstat, descriptor, &status) == 0 ? node_of(status) : std::nullopt;
}

// Makes one of the empty files look like a device node. libdrm accepts only a character device with DRM's
// major number.
int as_device(long result, Status status) {
  constexpr unsigned kfd_major = 235;
  if (const std::optional<Node> node = result == 0 ? node_of(*status) : std::nullopt) {
    status->st_mode = S_IFCHR | 0666;
    status->st_rdev =
        node->gpu ? makedev(drm_major, first_render_minor + node->gpu->index) : makedev(kfd_major, 0);
  }
  return static_cast<int>(result);
}

int status_at(int folder, Path path, Status to, int flags) {
  return as_device(syscall(SYS_newfstatat, folder, Moved(path).path(), to, flags), to);
}

char* without_root(char* resolved, Path asked) {
  if (resolved != nullptr && is_ours(asked) && std::string_view(resolved).starts_with(root()))
    std::memmove(resolved, resolved + root().size(), std::strlen(resolved) - root().size() + 1);
  return resolved;
}

// Before glibc 2.36, dlsym finds the oldest version of realpath, which does not allocate its result.
char* real_path(char* (*libcs)(Path, char*), Path path, char* to) {
  std::array<char, PATH_MAX> own{};
  char* resolved = without_root(libcs(Moved(path).path(), to != nullptr ? to : own.data()), path);
  return resolved == own.data() ? strdup(resolved) : resolved;
}

int control(int descriptor, unsigned long request, void* arguments) {
  const unsigned type = _IOC_TYPE(request);
  const std::optional<Node> node = type == 'K' || type == 'd' ? node_behind(descriptor) : std::nullopt;
  if (!node) return static_cast<int>(syscall(SYS_ioctl, descriptor, request, arguments));
  const int error = node->gpu ? drm_request(*node->gpu, _IOC_NR(request), arguments)
                              : kfd_request(_IOC_NR(request), arguments);
  if (error != 0) errno = error;
  return error == 0 ? 0 : -1;
}

void* map(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) {
  if ((flags & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED && node_behind(descriptor))
    return map_for_cpu(address, size, protection, flags, offset);
  return reinterpret_cast<void*>(syscall(SYS_mmap, address, size, protection, flags, descriptor, offset));
}

}  // namespace

#define DEFINE(Result, name, parameters, ...)                                  \
  [[gnu::visibility("default")]] Result replaced_##name parameters asm(#name); \
  Result replaced_##name parameters { __VA_ARGS__; }
// Allocators call these, and dlsym may allocate, so they go straight to the kernel.
#define REPLACE(Result, name, parameters, ...)         \
  DEFINE(Result, name, parameters, return __VA_ARGS__) \
  DEFINE(Result, name##64, parameters, return __VA_ARGS__)
// In these, `next` is libc's own.
#define WRAP(Result, name, parameters, ...)                                                              \
  DEFINE(Result, name, parameters,                                                                       \
         static const auto next = reinterpret_cast<decltype(&replaced_##name)>(dlsym(RTLD_NEXT, #name)); \
         return __VA_ARGS__)
#define WRAP_WITH_64(Result, name, ...) WRAP(Result, name, __VA_ARGS__) WRAP(Result, name##64, __VA_ARGS__)

// open's mode is a variadic argument, which Linux's calling conventions pass as they do a named one.
WRAP_WITH_64(int, open, (Path path, int flags, mode_t mode),
             noted(path, next(Moved(path).path(), open_flags(path, flags), mode)))
WRAP_WITH_64(int, openat, (int folder, Path path, int flags, mode_t mode),
             noted(path, next(folder, Moved(path).path(), open_flags(path, flags), mode)))
WRAP(int, __open_2, (Path path, int flags), noted(path, next(Moved(path).path(), open_flags(path, flags))))
WRAP(int, __open64_2, (Path path, int flags), noted(path, next(Moved(path).path(), open_flags(path, flags))))
WRAP_WITH_64(void*, fopen, (Path path, const char* mode), noted(path, next(Moved(path).path(), mode)))
WRAP(void*, opendir, (Path path), next(Moved(path).path()))
WRAP_WITH_64(int, scandir, (Path path, void* list, void* filter, void* order),
             next(Moved(path).path(), list, filter, order))
WRAP(int, access, (Path path, int mode), next(Moved(path).path(), access_mode(path, mode)))
WRAP(int, euidaccess, (Path path, int mode), next(Moved(path).path(), access_mode(path, mode)))
WRAP(int, faccessat, (int folder, Path path, int mode, int flags),
     next(folder, Moved(path).path(), access_mode(path, mode), flags))
WRAP(int, statx, (int folder, Path path, int flags, unsigned mask, void* to),
     next(folder, Moved(path).path(), flags, mask, to))
WRAP(ssize_t, readlink, (Path path, char* to, size_t size), next(Moved(path).path(), to, size))
WRAP(char*, realpath, (Path path, char* to), real_path(next, path, to))
WRAP(char*, __realpath_chk, (Path path, char* to, size_t size),
     without_root(next(Moved(path).path(), to, size), path))

REPLACE(int, stat, (Path path, Status to), status_at(AT_FDCWD, path, to, 0))
REPLACE(int, lstat, (Path path, Status to), status_at(AT_FDCWD, path, to, AT_SYMLINK_NOFOLLOW))
REPLACE(int, fstatat, (int folder, Path path, Status to, int flags), status_at(folder, path, to, flags))
REPLACE(int, fstat, (int file, Status to), as_device(syscall(SYS_fstat, file, to), to))
// Code that was built for a glibc before 2.33 calls these instead, as that of most wheels and conda packages
// does.
REPLACE(int, __xstat, (int, Path path, Status to), status_at(AT_FDCWD, path, to, 0))
REPLACE(int, __lxstat, (int, Path path, Status to), status_at(AT_FDCWD, path, to, AT_SYMLINK_NOFOLLOW))
REPLACE(int, __fxstatat, (int, int folder, Path path, Status to, int flags),
        status_at(folder, path, to, flags))
REPLACE(int, __fxstat, (int, int file, Status to), as_device(syscall(SYS_fstat, file, to), to))

REPLACE(void*, mmap, (void* address, size_t size, int protection, int flags, int file, off_t offset),
        map(address, size, protection, flags, file, offset))
DEFINE(int, ioctl, (int file, unsigned long request, void* arguments),
       return control(file, request, arguments))

}  // namespace rockpack::stand_in
