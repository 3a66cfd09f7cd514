// Takes a library's bundles out, for device packages to hold, and puts a host and those together again.
#pragma once

#include "core/model/package.h"
#include "core/model/rules.h"
#include "formats/split_code.h"
#include "rpath/edit.h"

namespace rockpack {

inline constexpr const char* code_file_suffix = ".gpucode";

// `label` is a processor, or what a shared package is called.
std::string device_package_name(const std::string& host, const std::string& label);

// The files that a host gets: the loader, and the list of its device packages.
std::string loader_name(const std::string& build);
std::string device_list_name(const std::string& build);
// The build of a host package, by that list. Empty for any other package.
std::string split_build_of(const Package& package);
// Whether it is a device package.
bool has_code_file(const Package& package);

// Whether it has device code, itself or in its device packages.
inline bool has_kernels(const Package& package) {
  return package.has_device_code() || !split_build_of(package).empty();
}

// Why a library or a program has to keep its bundles, or "".
std::string why_cannot_split(const std::string& path, const Content& content, const ElfInfo& elf);
// They make it register its code through the loader, and put a reference in the place of each bundle.
ElfEdits split_edits(const std::string& path, const Content& content, const ElfInfo& elf,
                     BundleReference first);
// The function of HIP that this one of a loader, of any version, stands for.
std::optional<std::string> hip_function_behind(const std::string& name);

void count_reference(DeviceCode& code, const BundleReference& reference);
DeviceCode describe_code_file(const CodeFile& file, const std::string& path, const Rules& rules);

// Gives the host's libraries what the device package has of their bundles.
void join_device_code(Package& host, const Package& device);
// Also moves the device package's files into the host, which then looks as if it had been built for that GPU.
// Returns what is wrong, if they are not of one build.
std::optional<std::string> join_device_package(Package& host, Package& device);

}  // namespace rockpack
