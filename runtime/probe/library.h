// Libraries that are opened at run time, and never closed.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace rockpack::probe {

class Library {
 public:
  // Throws the loader's own message.
  explicit Library(const std::string& path, int mode = RTLD_NOW);

  bool has(const char* function) const { return dlsym(handle_, function) != nullptr; }

  // The arguments' types must be those of the C function.
  template <class Result = int, class... Arguments>
  Result call(const char* function, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(address(function))(arguments...);
  }

  // For a function that returns 0 when it succeeds.
  template <class... Arguments>
  void require(const char* function, Arguments... arguments) const {
    if (const int status = call(function, arguments...); status != 0) fail(function, status);
  }

 private:
  void* address(const char* function) const;
  [[noreturn]] void fail(const char* function, int status) const;

  void* handle_;
};

// The real paths of the files whose code is in this process.
std::vector<std::string> mapped_files();

std::string read_whole_file(const std::string& path);

}  // namespace rockpack::probe
