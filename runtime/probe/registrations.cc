// A library of its own, which the load level preloads. It stands in front of the functions by which a file's
// constructors register its kernels and device variables, and reports each name with its bundle.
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

// By the handle that the runtime gave. A host's loader and HIP may give the same one, so each has a list.
// They are never destroyed, and need no constructor, since other libraries' constructors run before ours
// would.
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

// Where the loader would have found the function: among the global libraries, among those that the caller
// needs, or else in what the caller's parent has loaded.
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
// The libraries of a host package call runtime/device instead, of the version that they were split with.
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
