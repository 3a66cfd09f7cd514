// Looks libraries up in the rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/content.h"
#include "core/model/rules.h"
#include "formats/version.h"
#include "rpath/elf_info.h"

namespace rockpack {

// A library's name without the hash that a wheel gave it: libnuma-1a2b3c4d.so.1 was libnuma.so.1.
std::string unhashed_name(const std::string& name);

// All the rules that fit a name, hashed or not, as one. `rocm` is false if none fits.
LibraryRule rule_for_library(const std::string& name, const Rules& rules);

bool is_rocm_library(const std::string& name, const Rules& rules);
bool is_hip_runtime(const std::string& name);
// Whether a library of this name works on a GPU. Some of ROCm's only compile or monitor.
bool is_gpu_library(const std::string& name);

// The host's libraries of which the file needs a private symbol version. Such a version changes from release
// to release, as between libibverbs and its providers, so the file has to come from the host too.
std::vector<std::string> privately_needed_system_libraries(const ElfInfo& elf, const Rules& rules);

// Whether a waiver's glob fits the end of a path, with or without a hash or a folder's slash.
bool names_file(const std::string& glob, const std::string& path);

// The names of the small libraries and modules that set a package's variables have this in them.
inline constexpr const char* setter_stem = "rockpack_env_";
inline bool is_setter_library(const std::string& name) {
  return name.starts_with(std::string("lib") + setter_stem);
}

// A glob such as libfoo.so* fits every major version. The opener's own text says which it means: these are
// the `installed` names that it holds as a string or, if there are none, the major version that it holds.
std::vector<std::string> versions_opened_by(const Content& opener, const std::string& glob,
                                            std::vector<std::string> installed);

// "5.2" of librocblas.so.5.2; empty if it has none.
std::string version_in_name(const std::string& library);

// What a hip_version.h states.
std::optional<MajorMinor> release_of_hip_header(const Content& header);

// An item of `components:`, which is NAME[-devel][@VERSION].
struct Component {
  ComponentRule rule;     // All rules of that name as one.
  bool is_devel = false;  // Also for one that has nothing but headers, however it is named.
  std::string version;    // The start of the version in its first library's name. Empty for the newest.
};

// An unknown name is a usage error.
Component find_component(const std::string& text, const Rules& rules);

}  // namespace rockpack
