// rockpack.yaml, parsed and checked. Paths are absolute: the file's folder is already joined on.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/gpu.h"
#include "core/model/settings.h"
#include "core/model/terms.h"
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
  std::vector<std::string> pass_env;                    // Globs of names.
  std::map<std::string, std::string> passed_variables;  // Those of this process that they fit.
  // What the launcher, the tests' commands and their `env` take from the environment, by name. None of it is
  // ever stored.
  std::map<std::string, std::string> secrets;
  fs::path baseline;                                        // A folder of earlier evidence.
  std::map<std::string, std::vector<std::string>> slurm;    // GPU to srun options.
  std::map<std::string, std::vector<std::string>> runners;  // GPU to CI runner labels.

  // Puts ${NAME} in the place of each secret.
  std::string without_secrets(std::string text) const;
};

struct Config : Terms {
  Config();
  fs::path file;  // Empty if there is none.
  fs::path rocm;
  fs::path python;
  fs::path output;
  LoaderSettings loader;  // From auditwheel's flags. LD_LIBRARY_PATH follows its library path.
  std::vector<std::string> gpus;
  bool each_gpu = false;
  bool split_gpus = false;
  bool split_debug = false;
  std::vector<std::string> formats;
  Compression compression = Compression::standard;
  std::optional<uint64_t> cache_limit;
  bool use_patchelf = false;  // elf_editor: patchelf
  std::vector<fs::path> plugins;
  std::vector<PackageConfig> packages;
  PackageConfig defaults;  // The top-level package keys, for wheels named on the command line.
  VerifyConfig verify;
  std::vector<ChannelConfig> channels;

  const std::vector<std::string>& formats_of(const PackageConfig& package) const {
    return package.formats.empty() ? formats : package.formats;
  }
  std::vector<GpuSpec> gpus_of(const PackageConfig& package) const;
  // The first item of `packages:` that an archive of this file name may have been built from, or the
  // defaults.
  const PackageConfig& package_for(const std::string& archive) const;
  // Its own terms, with the waivers that a package's options stand for.
  Terms terms_for(const PackageConfig& package) const;
};

}  // namespace rockpack
