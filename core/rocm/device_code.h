// Finds the GPU code and per-GPU data in one file, and which targets it is for. The file may be a library or
// a program with bundles or a kpack reference, a bundle file, a code object, a kpack archive, a device
// package's code file, or data with a GPU in its path.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/model/package.h"
#include "core/model/rules.h"
#include "formats/write_settings.h"
#include "rpath/elf_info.h"

namespace rockpack {

// Returns null for a file with no device code. Code that users still have to link, such as a GPU object file,
// counts as plain data and gives null too. `elf` is null for a file that is not ELF.
//
// This reads only tables and headers, and throws, naming `path`, if they are truncated or inconsistent. The
// code inside a compressed bundle is left for check_and_thin to check.
std::shared_ptr<const DeviceCode> read_device_code(const std::string& path, const Content& content,
                                                   const ElfInfo* elf, const Rules& rules);

// Only the `kpack_globs` that read_device_code would find. This is cheaper, since it reads no bundle.
std::vector<std::string> read_kpack_globs(const std::string& path, const Content& content,
                                          const ElfInfo& elf);

// How messages refer to a bundle file.
std::string name_bundle_file(const std::string& path);

struct Bundle;
// Counts one more bundle into `code`. Throws if a code object is cut short or is not what its entry says.
void count_bundle(DeviceCode& code, const Bundle& bundle, const std::string& where, const Rules& rules);
// The description with everything reset that count_bundle adds to, so that bundles can be counted afresh.
DeviceCode without_bundles(DeviceCode code);

// entry_for gives the entry that HIP would choose for the GPU, and the bundle that holds it. `parts` is
// either one bundle, or the parts of one bundle from several device packages. Both pointers are null if no
// entry runs on the GPU.
struct BundleEntry;
std::pair<const Bundle*, const BundleEntry*> entry_for(const std::vector<Bundle>& parts,
                                                       const std::string& gpu_target, const Rules& rules);
// The parts of one of a split library's bundles, from the device packages that have been joined to its host
// package.
std::vector<Bundle> parts_of(uint64_t number, const PackageFile& library);

// The images to give to hipModuleLoadData: one for each of the file's code objects that runs on `gpu_target`,
// including those in its byte arrays. It stops reading a library's bundles once it has `most` images.
std::vector<Content> code_objects_for(const PackageFile& file, const std::string& gpu_target,
                                      const Rules& rules, size_t most = SIZE_MAX);

// Fills in `elf`, `device_code` and `embedded_code` for files that came from an archive. Throws if device
// code is damaged. `settings` says which cache to use.
void read_native_facts(Package& package, const Rules& rules, const WriteSettings& settings = {});

}  // namespace rockpack
