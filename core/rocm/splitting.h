// The device code side of --split-gpus. It takes the bundles out of a library, for device packages to hold,
// and makes the library call a loader (runtime/device) that finds them at run time. It also joins a host
// package (the one without device code) with a device package again, so that the checks can judge them
// together.
#pragma once

#include "core/model/package.h"
#include "core/model/rules.h"
#include "formats/split_code.h"
#include "rpath/edit.h"

namespace rockpack {

inline constexpr const char* code_file_suffix = ".gpucode";

// `label` is a processor such as gfx942, or the name of a part that several GPUs share.
std::string device_package_name(const std::string& host, const std::string& label);

// The names of the two files that a host package gains: the loader, and the list of its device packages.
std::string loader_name(const std::string& build);
std::string device_list_name(const std::string& build);
// The name of a host package's build, taken from the file name of that list. Empty for any other package.
std::string split_build_of(const Package& package);
// Whether it is a device package.
bool has_code_file(const Package& package);

// Whether it has device code, itself or in its device packages.
inline bool has_kernels(const Package& package) {
  return package.has_device_code() || !split_build_of(package).empty();
}

// Why a library or a program has to keep its bundles, or "".
std::string why_cannot_split(const std::string& path, const Content& content, const ElfInfo& elf);
// The edits that split a library. Its imports of HIP's functions are renamed to the loader's, and each bundle
// is replaced with a reference. The references are numbered from `first`.
ElfEdits split_edits(const std::string& path, const Content& content, const ElfInfo& elf,
                     BundleReference first);
// The HIP function that a function of the loader replaces. It knows the names of every version of the loader.
std::optional<std::string> hip_function_behind(const std::string& name);

// Like count_bundle, for a bundle that has been replaced with a reference.
void count_reference(DeviceCode& code, const BundleReference& reference);
DeviceCode describe_code_file(const CodeFile& file, const std::string& path, const Rules& rules);

// Adds the device package's code to the descriptions of the host package's libraries. No bytes change.
void join_device_code(Package& host, const Package& device);
// Does the same, and also moves the device package's files into the host package, which then looks as if it
// had been built for that GPU. Returns a message if the two are not from the same build.
std::optional<std::string> join_device_package(Package& host, Package& device);

}  // namespace rockpack
