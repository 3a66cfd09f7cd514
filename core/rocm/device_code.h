// The GPU code and per-GPU data in one file.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/model/package.h"
#include "core/model/rules.h"
#include "formats/write_settings.h"
#include "rpath/elf_info.h"

namespace rockpack {

// Null for a file with none, or with only what its users are to link; `elf` is null for a file that is not
// ELF. Reads tables and headers only, and throws, naming `path`, if they are truncated or inconsistent. What
// lies behind the table of a compressed bundle is left to check_and_thin.
std::shared_ptr<const DeviceCode> read_device_code(const std::string& path, const Content& content,
                                                   const ElfInfo* elf, const Rules& rules);

// Only that part of it, which reads no bundle.
std::vector<std::string> read_kpack_globs(const std::string& path, const Content& content,
                                          const ElfInfo& elf);

// For messages.
std::string name_bundle_file(const std::string& path);

struct Bundle;
// Counts one more bundle into `code`. Throws if a code object is cut short or is not what its entry says.
void count_bundle(DeviceCode& code, const Bundle& bundle, const std::string& where, const Rules& rules);
// As it was before every count_bundle.
DeviceCode without_bundles(DeviceCode code);

// The entry that HIP takes for the GPU, of a bundle or of its parts in several device packages. Null if there
// is none.
struct BundleEntry;
std::pair<const Bundle*, const BundleEntry*> entry_for(const std::vector<Bundle>& parts,
                                                       const std::string& gpu_target, const Rules& rules);
// What the device packages that are joined to a host have of one of its bundles.
std::vector<Bundle> parts_of(uint64_t number, const PackageFile& library);

// Images that hipModuleLoadData takes, one for each of the file's code objects that runs on `gpu_target`,
// those in its byte arrays included. It reads no more of a library's bundles once it has `most`.
std::vector<Content> code_objects_for(const PackageFile& file, const std::string& gpu_target,
                                      const Rules& rules, size_t most = SIZE_MAX);

// Fills in `elf`, `device_code` and `embedded_code` for files that came from an archive. Throws if device
// code is damaged. The settings name the cache.
void read_native_facts(Package& package, const Rules& rules, const WriteSettings& settings = {});

}  // namespace rockpack
