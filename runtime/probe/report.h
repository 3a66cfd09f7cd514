// Tells rockpack what happens in this process, at once, so that a crash or a hang loses nothing.
#pragma once

#include <climits>
#include <string_view>

namespace rockpack::probe {

// It allocates nothing, so a signal handler may call it. Returns false if nobody has asked for a report.
bool report(std::string_view event, std::string_view subject = "", std::string_view text = "");

// The real path of a file, found without libc's functions, which may be our own hooks.
class RealPath {
 public:
  // `folder` and `flags` are as for openat.
  RealPath(int folder, const char* path, int flags = 0);
  // The loader's name for the main program is empty.
  static RealPath of_loaded(const char* name);

  // Empty if there is no such file.
  std::string_view text() const { return {text_, size_}; }

 private:
  char text_[PATH_MAX];
  size_t size_ = 0;
};

}  // namespace rockpack::probe
