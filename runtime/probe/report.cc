#include "runtime/probe/report.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "runtime/probe/protocol.h"

namespace rockpack::probe {
namespace {

// A program may clear its environment, so the name is kept from the start.
[[gnu::constructor]] const char* report_file() {
  static std::array<char, PATH_MAX> path{};
  if (const char* given = path[0] == '\0' ? std::getenv(report_variable) : nullptr)
    std::snprintf(path.data(), path.size(), "%s", given);
  return path.data();
}

}  // namespace

// The file is opened for each event, since a program may close descriptors that are not its own.
bool report(std::string_view event, std::string_view subject, std::string_view text) {
  if (*report_file() == '\0') return false;
  const int earlier = errno;
  const auto part = [](std::string_view field) {
    return iovec{const_cast<char*>(field.data()), field.size()};
  };
  char zero = '\0';
  const iovec end{&zero, 1};
  const std::array parts = {part(event), end, part(subject), end, part(text), end};
  const long file = syscall(SYS_openat, AT_FDCWD, report_file(), O_WRONLY | O_APPEND | O_CLOEXEC);
  syscall(SYS_writev, file, parts.data(), parts.size());
  syscall(SYS_close, file);
  errno = earlier;
  return true;
}

RealPath::RealPath(int folder, const char* path, int flags) {
  const int earlier = errno;
  if (const long file = syscall(SYS_openat, folder, path, O_PATH | O_CLOEXEC | flags); file >= 0) {
    std::array<char, 48> link{};
    std::snprintf(link.data(), link.size(), "/proc/thread-self/fd/%ld", file);
    const long size = syscall(SYS_readlinkat, AT_FDCWD, link.data(), text_, sizeof text_ - 1);
    size_ = size < 0 ? 0 : size;
    syscall(SYS_close, file);
  }
  text_[size_] = '\0';
  // Pipes, files in memory and files that are gone have no path.
  if (!text().starts_with('/') || text().ends_with(" (deleted)")) size_ = 0;
  errno = earlier;
}

RealPath RealPath::of_loaded(const char* name) { return {AT_FDCWD, *name == '\0' ? "/proc/self/exe" : name}; }

}  // namespace rockpack::probe
