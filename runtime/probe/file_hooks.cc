// The hooks get libc's names through `asm`, since its headers declare some of them inline, and some not at
// all.
#include "runtime/probe/file_hooks.h"

#include <dlfcn.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <mutex>
#include <type_traits>

namespace rockpack::probe {
namespace {

struct State {
  Reach reach;
  std::mutex mutex;
  std::set<std::string> opened;
};

// It is never destroyed, since libraries open files until the very end.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

template <class Result, class... Arguments>
Result forward(void* function, const char* path, bool opens, Arguments... arguments) {
  Result failure{};
  if constexpr (std::is_integral_v<Result>) failure = -1;
  const int earlier = errno;
  std::array<char, PATH_MAX> real{};
  const bool exists = path != nullptr && realpath(path, real.data()) != nullptr;
  errno = earlier;
  if (exists && state().reach.hides(real.data())) {
    errno = ENOENT;
    return failure;
  }
  const Result result = reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
  if (opens && exists && result != failure) {
    const std::lock_guard lock(state().mutex);
    state().opened.insert(real.data());
  }
  return result;
}

}  // namespace

void pretend_hidden_files_are_absent(Reach reach) { state().reach = std::move(reach); }

std::set<std::string> opened_files() {
  const std::lock_guard lock(state().mutex);
  return state().opened;
}

#define HOOK(Result, name, opens, parameters, ...)                         \
  [[gnu::visibility("default")]] Result hook_##name parameters asm(#name); \
  Result hook_##name parameters {                                          \
    static void* const next = dlsym(RTLD_NEXT, #name);                     \
    return forward<Result>(next, path, opens, __VA_ARGS__);                \
  }

// open's mode is a variadic argument, which Linux's calling conventions pass as they do a named one.
HOOK(int, open, true, (const char* path, int flags, int mode), path, flags, mode)
HOOK(int, open64, true, (const char* path, int flags, int mode), path, flags, mode)
HOOK(void*, fopen, true, (const char* path, const char* mode), path, mode)
HOOK(void*, fopen64, true, (const char* path, const char* mode), path, mode)
HOOK(void*, opendir, false, (const char* path), path)
HOOK(int, access, false, (const char* path, int mode), path, mode)
HOOK(int, stat, false, (const char* path, void* status), path, status)
HOOK(int, stat64, false, (const char* path, void* status), path, status)
// What stat is in files that were built for a glibc before 2.33.
HOOK(int, __xstat, false, (int version, const char* path, void* status), version, path, status)
HOOK(int, __xstat64, false, (int version, const char* path, void* status), version, path, status)

}  // namespace rockpack::probe
