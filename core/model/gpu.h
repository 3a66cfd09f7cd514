#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

inline bool is_nvidia(const std::string& target) { return target.starts_with("sm_"); }

// One item of --gpu or `gpus:`, or what stands for it in a package that names no GPU.
struct GpuSpec {
  enum class Kind {
    none,  // The package reaches no GPU.
    any,   // It reaches one, and names none.
    target,
    family,  // A generic target counts as the family of the GPUs that run it.
  };

  Kind kind = Kind::none;
  std::string name = "none";  // In its standard spelling: gfx110X-all, gfx90a:xnack+, sm_90.
  // A family's members, or the target itself. For `any`, those that the package has code for, if it has any.
  std::vector<std::string> targets;

  static GpuSpec of_target(const std::string& target) { return {Kind::target, target, {target}}; }
  static GpuSpec any(std::vector<std::string> covered = {}) { return {Kind::any, "any", std::move(covered)}; }
  bool is_none() const { return kind == Kind::none; }
  bool is_any() const { return kind == Kind::any; }
  bool is_nvidia() const { return rockpack::is_nvidia(name); }
  // One for each member of a family, or else itself.
  std::vector<GpuSpec> members() const {
    if (kind != Kind::family) return {*this};
    std::vector<GpuSpec> specs;
    for (const std::string& target : targets) specs.push_back(of_target(target));
    return specs;
  }
  bool operator==(const GpuSpec& other) const { return name == other.name; }
};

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
  uint64_t debug_size = 0;      // About how much of its bundles is debug information.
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
