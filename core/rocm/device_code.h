// The GPU code and per-GPU data in one file.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/rocm/rules.h"
#include "rpath/elf_info.h"

namespace rockpack {

struct DeviceCode {
  enum class Kind { embedded_bundles, bundle_file, code_object, data_file, kpack_reference, kpack_archive };

  Kind kind = Kind::embedded_bundles;
  // A compressed bundle's bytes are shared out in proportion. AOTriton's groups, such as gfx110x, count as
  // targets.
  std::map<std::string, uint64_t> bytes_by_target;
  size_t bundle_count = 0;
  // How many bundles hold each set of targets: translation units can be built for different ones.
  std::map<std::vector<std::string>, size_t> bundles_by_targets;
  bool compressed = false;      // Whether any bundle is.
  bool tuning = false;          // A database that only makes a library faster, so that no GPU needs one.
  int code_object_version = 0;  // The highest, or 0.
  // For a kpack reference: globs of its archives, relative to the library's folder.
  std::vector<std::string> kpack_globs;
};

// Null for a file with none; `elf` is null for a file that is not ELF. Reads tables and headers only, and
// throws, naming `path`, if they are truncated or inconsistent.
std::shared_ptr<const DeviceCode> read_device_code(const std::string& path, const Content& content,
                                                   const ElfInfo* elf, const Rules& rules);

struct Bundle;
// Counts one more bundle into `code`. Throws if a code object is cut short or is not what its entry says.
void count_bundle(DeviceCode& code, const Bundle& bundle, const std::string& where, const Rules& rules);

// Images that hipModuleLoadData takes, one for each of the file's code objects that runs on `gpu_target`.
std::vector<Content> code_objects_for(const std::string& path, const Content& content, const ElfInfo* elf,
                                      const std::string& gpu_target, const Rules& rules);

}  // namespace rockpack
