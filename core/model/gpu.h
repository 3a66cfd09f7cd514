#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

// One item of --gpu or `gpus:`: a target, a family or a product.
struct GpuSpec {
  std::string name;                  // In its standard spelling: gfx110X-all, gfx90a:xnack+, sm_90.
  std::vector<std::string> targets;  // Its members, the GPUs that a generic target covers, or itself.
};

// The spec of a package that uses HIP and names no GPU, and of one that does not use HIP.
inline constexpr const char* any_gpu = "any";
inline constexpr const char* no_gpu = "none";

inline bool is_nvidia(const std::string& target) { return target.starts_with("sm_"); }

// The GPU code or per-GPU data in one file.
struct DeviceCode {
  enum class Kind {
    embedded_bundles,
    bundle_file,
    code_object,
    data_file,
    kpack_reference,
    kpack_archive,
    code_file
  };
  // What one device package has of one bundle.
  struct Part {
    Content stored;
    std::shared_ptr<const DeviceCode> code;
  };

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
  // For a kpack reference: globs of its archives, relative to the library's folder, and what it asks them
  // for.
  std::vector<std::string> kpack_globs;
  std::vector<std::string> kpack_keys;
  // For a kpack archive: `bytes_by_target` for each key.
  std::map<std::string, std::map<std::string, uint64_t>> bytes_by_key;
  // For a device package's code file, and for a library whose bundles went there: the host's build.
  std::string split_build;
  std::vector<uint64_t> split_numbers;  // Of the library's bundles.
  // By number. A library has none until it is joined with device packages.
  std::multimap<uint64_t, Part> split_bundles;
};

}  // namespace rockpack
