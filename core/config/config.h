// rockpack.yaml, parsed and checked. Paths are absolute: the file's folder is already joined on.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/settings.h"
#include "core/rocm/rules.h"
#include "formats/write_settings.h"
#include "rpath/resolver.h"

namespace rockpack {

// Throws a usage error.
Compression parse_compression(const std::string& text);

struct VerifyConfig {
  std::optional<Level> level;
  std::optional<std::chrono::milliseconds> timeout;
  std::vector<std::string> launcher;
  std::vector<TestConfig> tests;
  std::vector<AllowedSymbol> allow_symbols;
  std::vector<CoverageWaiver> waive_coverage;
  std::vector<LoadWaiver> waive_load;
  std::vector<SkippedCall> skip_calls;
  fs::path baseline;                                        // A folder of earlier evidence.
  std::map<std::string, std::vector<std::string>> slurm;    // GPU to srun options.
  std::map<std::string, std::vector<std::string>> runners;  // GPU to CI runner labels.

  bool allows_symbol(const std::string& symbol) const;
};

struct Config {
  fs::path file;  // Empty if there is none.
  fs::path rocm;
  fs::path python;
  fs::path output;
  LoaderSettings loader;  // From auditwheel's flags. LD_LIBRARY_PATH follows its library path.
  std::vector<std::string> gpus;
  bool each_gpu = false;
  bool split_gpus = false;
  std::vector<std::string> formats;
  Compression compression = Compression::standard;
  std::optional<uint64_t> cache_limit;
  bool use_patchelf = false;  // elf_editor: patchelf
  std::vector<fs::path> plugins;
  std::vector<PackageConfig> packages;
  PackageConfig defaults;  // The top-level package keys, for wheels named on the command line.
  VerifyConfig verify;
  std::vector<ChannelConfig> channels;
  Rules rules = builtin_rules();  // With the config's own added.

  const std::vector<std::string>& formats_of(const PackageConfig& package) const {
    return package.formats.empty() ? formats : package.formats;
  }
};

}  // namespace rockpack
