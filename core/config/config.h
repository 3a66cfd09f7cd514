// The settings of rockpack.yaml, parsed and checked. Relative paths in the file have already been resolved
// against its folder.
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

// Throws a usage error if the text names no level.
Compression parse_compression(const std::string& text);

struct VerifyConfig {
  std::optional<Level> level;
  std::optional<std::chrono::milliseconds> timeout;
  std::vector<std::string> launcher;
  std::vector<TestConfig> tests;
  std::vector<std::string> pass_env;                    // Globs of the names of variables.
  std::map<std::string, std::string> passed_variables;  // This process's variables that match `pass_env`.
  // The variables that the launcher and the tests take from the environment, through ${NAME} or `pass_env`.
  // Evidence is published, so their values must never be stored in it.
  std::map<std::string, std::string> secrets;
  fs::path baseline;                                        // A folder of earlier evidence.
  std::map<std::string, std::vector<std::string>> slurm;    // The options of srun for each GPU.
  std::map<std::string, std::vector<std::string>> runners;  // The labels of each GPU's CI runner.

  // Replaces each secret's value in the text with ${NAME}.
  std::string without_secrets(std::string text) const;
};

struct Config : Terms {
  Config();
  fs::path file;  // Empty if the command runs without a config.
  fs::path rocm;
  fs::path python;
  fs::path output;
  LoaderSettings loader;  // Set by auditwheel's flags. Its library path is searched before LD_LIBRARY_PATH.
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
  // Returns the first item of `packages:` whose name fits this archive's file name, or else `defaults`.
  const PackageConfig& package_for(const std::string& archive) const;
  // Returns the config's terms, plus a waiver for each of the package's options that turns a check off.
  Terms terms_for(const PackageConfig& package) const;
};

}  // namespace rockpack
