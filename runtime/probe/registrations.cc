// A separate library, which the load level preloads for the `kernels` check. It interposes the functions by
// which a file's constructors register its kernels and device variables with HIP, and reports each name with
// its bundle.
#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/probe/report.h"

namespace rockpack::probe {

// A bundle's wrapper, as core/rocm/fat_binary.cc describes it.
struct Wrapper {
  uint64_t magic_and_version;
  const void* bundle;
  uint64_t kpack_index;
};

namespace {

struct Bundle {
  std::string place;        // "WRAPPER'S-ADDRESS KPACK-INDEX FILE"; empty if it is not the package's.
  void* runtime = nullptr;  // A handle by which dlsym finds the real functions.
};

// The bundles, by the handle that registering them returned. The loader of a host package and HIP may return
// the same handle, so there is a table for each. The tables are made on first use and never destroyed, since
// other libraries' constructors run before ours would.
struct Bundles {
  std::mutex mutex;
  std::map<void*, Bundle> by_handle;
};
Bundles& bundles_of(const char* function) {
  static auto* const lists = new Bundles[2];
  return lists[function[0] == '_' ? 0 : 1];
}

const link_map* file_at(const void* address) {
  Dl_info info{};
  link_map* file = nullptr;
  return dladdr1(address, &info, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) != 0 ? file : nullptr;
}

// Finds the library that has the real function, where the dynamic loader would have: among the global
// libraries, then among those that the caller links to, and last in any that is loaded, since the caller's
// parent may have brought it.
void* find_runtime(const char* function, const link_map* caller) {
  if (dlsym(RTLD_NEXT, function) != nullptr) return RTLD_NEXT;
  std::vector<std::string> names;
  if (caller != nullptr) names.emplace_back(caller->l_name);
  dl_iterate_phdr(
      [](dl_phdr_info* file, size_t, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(file->dlpi_name);
        return 0;
      },
      &names);
  for (const std::string& name : names) {
    void* handle = name.empty() ? nullptr : dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    void* found = handle == nullptr ? nullptr : dlsym(handle, function);
    if (found != nullptr && file_at(found) != file_at(reinterpret_cast<void*>(file_at))) return handle;
  }
  return nullptr;
}

void* register_bundle(const char* function, const Wrapper* wrapper, const void* caller) {
  const link_map* file = file_at(wrapper);
  Bundle bundle{.runtime = find_runtime(function, file != nullptr ? file : file_at(caller))};
  const char* prefix = std::getenv("ROCKPACK_PREFIX");
  if (file != nullptr && prefix != nullptr) {
    const RealPath path = RealPath::of_loaded(file->l_name);
    if (path.text().starts_with(prefix))
      bundle.place = std::to_string(reinterpret_cast<uintptr_t>(wrapper) - file->l_addr) + " " +
                     std::to_string(wrapper->kpack_index) + " " + std::string(path.text());
  }
  void* handle = bundle.runtime == nullptr
                     ? nullptr
                     : reinterpret_cast<void* (*)(const Wrapper*)>(dlsym(bundle.runtime, function))(wrapper);
  const std::lock_guard lock(bundles_of(function).mutex);
  bundles_of(function).by_handle[handle] = bundle;
  return handle;
}

// Every argument of these functions is an integer or a pointer, and none has more than ten. Passing on too
// many does no harm.
using Word = uintptr_t;
template <class... Words>
void register_name(const char* function, const char* kind, void* handle, Word first, Word second,
                   const char* name, Words... rest) {
  std::unique_lock lock(bundles_of(function).mutex);
  const Bundle bundle = bundles_of(function).by_handle[handle];
  lock.unlock();
  if (!bundle.place.empty()) report(kind, bundle.place, name);
  using Function = void (*)(void*, Word, Word, const char*, Words...);
  if (bundle.runtime != nullptr)
    reinterpret_cast<Function>(dlsym(bundle.runtime, function))(handle, first, second, name, rest...);
}

}  // namespace

#define BUNDLE(function)                                                                       \
  [[gnu::visibility("default")]] void* hook_##function(const Wrapper* wrapper) asm(#function); \
  void* hook_##function(const Wrapper* wrapper) {                                              \
    return register_bundle(#function, wrapper, __builtin_return_address(0));                   \
  }
#define NAME(function, kind)                                                                            \
  [[gnu::visibility("default")]] void hook_##function(void*, Word, Word, const char*, Word, Word, Word, \
                                                      Word, Word, Word) asm(#function);                 \
  void hook_##function(void* handle, Word a, Word b, const char* name, Word c, Word d, Word e, Word f,  \
                       Word g, Word h) {                                                                \
    register_name(#function, kind, handle, a, b, name, c, d, e, f, g, h);                               \
  }

// NOLINTBEGIN(bugprone-reserved-identifier)
BUNDLE(__hipRegisterFatBinary)
NAME(__hipRegisterFunction, "kernel")
NAME(__hipRegisterVar, "variable")
NAME(__hipRegisterManagedVar, "variable")
NAME(__hipRegisterSurface, "variable")
NAME(__hipRegisterTexture, "variable")
// NOLINTEND(bugprone-reserved-identifier)
// The libraries of a host package call the loader in runtime/device instead. The names depend on the version
// that they were split with.
#define LOADER(version)                            \
  BUNDLE(version##_register_fat_binary)            \
  NAME(version##_register_function, "kernel")      \
  NAME(version##_register_var, "variable")         \
  NAME(version##_register_managed_var, "variable") \
  NAME(version##_register_surface, "variable")     \
  NAME(version##_register_texture, "variable")
LOADER(rockpack1)
LOADER(rockpack2)

}  // namespace rockpack::probe
