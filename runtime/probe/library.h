// Libraries that are opened at run time, and never closed.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "runtime/probe/rocm_api.h"

namespace rockpack::probe {

// Thrown if a step cannot be taken for a reason that is no fault of the package, such as a library that has
// no function of the name that a call needs. The check then counts as not run.
struct Unfit : std::runtime_error {
  using std::runtime_error::runtime_error;
};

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

  // For such a function that also returns a value through its first parameter.
  template <class Value, class... Arguments>
  Value get(const char* function, Arguments... arguments) const {
    Value value{};
    require(function, &value, arguments...);
    return value;
  }

  // The same, with the types checked.
  template <class... Parameters>
  int call(api::Function<Parameters...> function, std::type_identity_t<Parameters>... arguments) const {
    return call(function.name, arguments...);
  }
  template <class... Parameters>
  void require(api::Function<Parameters...> function, std::type_identity_t<Parameters>... arguments) const {
    require(function.name, arguments...);
  }
  template <class Value, class... Parameters>
  Value get(api::Function<Value*, Parameters...> function,
            std::type_identity_t<Parameters>... arguments) const {
    return get<Value>(function.name, arguments...);
  }

  [[noreturn]] void fail(const char* function, int status) const;

 private:
  void* address(const char* function) const;

  void* handle_;
};

// The real paths of the files whose code is in this process.
std::vector<std::string> mapped_files();

std::string read_whole_file(const std::string& path);

// The contents of a job or an enclosure, as protocol.h describes them.
using Pairs = std::vector<std::pair<std::string, std::string>>;
Pairs read_pairs(const std::string& path);

}  // namespace rockpack::probe
