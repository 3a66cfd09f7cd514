// The GPUs that a build is asked for, and the device code that a file has.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

inline bool is_nvidia(const std::string& target) { return target.starts_with("sm_"); }

// One item of --gpu or `gpus:`. A package that names no GPU gets the spec `none` or `any` instead.
struct GpuSpec {
  enum class Kind {
    none,  // The package reaches no GPU.
    any,   // The package reaches a GPU, but was built without naming one.
    target,
    family,  // A generic target counts as the family of the GPUs that run it.
  };

  Kind kind = Kind::none;
  std::string name = "none";  // In its standard spelling: gfx110X-all, gfx90a:xnack+, sm_90.
  // A family's members, or the target itself. For `any`, the targets that the package has code for, which may
  // be none.
  std::vector<std::string> targets;

  static GpuSpec of_target(const std::string& target) { return {Kind::target, target, {target}}; }
  static GpuSpec any(std::vector<std::string> covered = {}) { return {Kind::any, "any", std::move(covered)}; }
  bool is_none() const { return kind == Kind::none; }
  bool is_any() const { return kind == Kind::any; }
  bool is_nvidia() const { return rockpack::is_nvidia(name); }
  // A spec for each member of a family. Any other spec is its own only member.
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
  // The share of one bundle that went into one device package.
  struct Part {
    Content stored;
    std::shared_ptr<const DeviceCode> code;
  };

  Kind kind = Kind::embedded_bundles;
  // The bytes that each target takes. A compressed bundle's size is divided among its targets in proportion.
  // AOTriton's groups, such as gfx110x, count as targets.
  std::map<std::string, uint64_t> bytes_by_target;
  size_t bundle_count = 0;
  // How many bundles hold each set of targets. A library has a bundle for each translation unit, and those
  // can be built for different targets.
  std::map<std::vector<std::string>, size_t> bundles_by_targets;
  bool compressed = false;      // Whether any of its bundles is compressed.
  bool tuning = false;          // It is a database that only makes a library faster, so a GPU may lack it.
  int code_object_version = 0;  // The highest among its code objects, or 0.
  uint64_t debug_size = 0;      // About how much of its bundles is debug information.
  // For a library that refers to kpack archives: globs of those archives, relative to the library's folder,
  // and the keys that it looks up in them.
  std::vector<std::string> kpack_globs;
  std::vector<std::string> kpack_keys;
  // For a kpack archive: `bytes_by_target` for each key.
  std::map<std::string, std::map<std::string, uint64_t>> bytes_by_key;
  // With --split-gpus, the id that ties a host package to its device packages. It is set for a device
  // package's code file, and for a library whose bundles were moved there.
  std::string split_build;
  std::vector<uint64_t> split_numbers;  // The numbers by which the library refers to its moved bundles.
  // The moved bundles, by number. For a library this is empty until its package is joined with device
  // packages.
  std::multimap<uint64_t, Part> split_bundles;
};

}  // namespace rockpack
