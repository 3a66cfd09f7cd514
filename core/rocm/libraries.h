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

// Merges all the rules that match a name, with or without its hash. `rocm` is false if no rule matches.
LibraryRule rule_for_library(const std::string& name, const Rules& rules);

bool is_rocm_library(const std::string& name, const Rules& rules);
bool is_hip_runtime(const std::string& name);
// Whether a library of this name works on a GPU. Some of ROCm's only compile or monitor.
bool is_gpu_library(const std::string& name);

// The libraries in `host_libraries` from which the file needs a private symbol version. Such a version
// changes from release to release, as between libibverbs and its providers, so the file has to come from the
// system too.
std::vector<std::string> privately_needed_system_libraries(const ElfInfo& elf, const Rules& rules);

// Whether a waiver's glob matches the end of a path. The path may have a hash in its file name, or a final
// slash.
bool names_file(const std::string& glob, const std::string& path);

// A setter is a small library or Python module that sets a package's variables. Its name contains this.
inline constexpr const char* setter_stem = "rockpack_env_";
inline bool is_setter_library(const std::string& name) {
  return name.starts_with(std::string("lib") + setter_stem);
}

// Decides which versions of a library `opener` opens by name, since a glob such as libfoo.so* matches every
// major version. Returns those of the `installed` names that occur as strings in the opener. If none does, it
// returns the first of libfoo.so.1 to libfoo.so.9 that occurs there, if any.
std::vector<std::string> versions_opened_by(const Content& opener, const std::string& glob,
                                            std::vector<std::string> installed);

// "5.2" of librocblas.so.5.2; empty if it has none.
std::string version_in_name(const std::string& library);

// The HIP release that a hip_version.h states.
std::optional<MajorMinor> release_of_hip_header(const Content& header);

// An item of `components:`, which is NAME[-devel][@VERSION].
struct Component {
  ComponentRule rule;     // All rules of that name as one.
  bool is_devel = false;  // Also true for a component with only headers, even without "-devel".
  // What follows the @. The version in the name of the component's first library has to begin with it. Empty
  // for the newest.
  std::string version;
};

// An unknown name is a usage error.
Component find_component(const std::string& text, const Rules& rules);

}  // namespace rockpack
