// rockpack.yaml, parsed and checked. Paths are absolute: the file's folder is already joined on.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/rocm/rules.h"
#include "formats/write_settings.h"

namespace rockpack {

enum class RuntimeMode { bundle, depend, system };
enum class Level { static_checks, load, gpu };

// As the config and the flags spell them. The parsers throw a usage error.
std::string to_string(RuntimeMode mode);
std::string to_string(Level level);
RuntimeMode parse_runtime_mode(const std::string& text);
Level parse_level(const std::string& text);
Compression parse_compression(const std::string& text);

// Option name to value, as text. An option that is no list has one value.
using FormatOptions = std::map<std::string, std::vector<std::string>>;

struct FileMapping {
  fs::path source;          // A file, a folder or a glob.
  std::string destination;  // Relative to the install prefix.
};

// One entry of `packages:`. Top-level `version`, `runtime`, `include`, `exclude`, `max_size` and `options`
// are already folded in.
struct PackageConfig {
  std::string name;     // May be empty for a wheel, which has its own.
  std::string version;  // Likewise.
  std::string summary;
  std::string license;  // An SPDX expression.
  std::vector<fs::path> license_files;
  std::string homepage;

  fs::path wheel;  // A file or a glob. Each match is a package.
  std::vector<FileMapping> files;
  std::vector<std::string> components;
  std::vector<std::string> omit;  // Globs of paths that are left out.

  RuntimeMode runtime = RuntimeMode::bundle;
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  std::vector<std::string> formats;  // Empty for all of the config's.
  std::optional<uint64_t> max_size;
  std::vector<std::string> version_files;        // Globs of text files that `promote --version` rewrites.
  std::map<std::string, FormatOptions> options;  // By format.
};

struct CoverageWaiver {
  std::string library;  // A glob of its name or path.
  std::string gpu;
  std::string reason;
};

struct AllowedSymbol {
  std::string symbol;  // A glob of its mangled or demangled name.
  std::string reason;
};

struct Metric {
  std::string name;
  bool higher_is_better = true;
  double tolerance = 0.05;  // The share by which it may be worse than the baseline.
};

struct TestConfig {
  std::string name;
  std::vector<std::string> run;       // Split into words as a shell would; no shell runs it.
  std::vector<std::string> packages;  // Globs of names. Empty for all.
  bool needs_gpu = false;
  std::optional<std::chrono::milliseconds> timeout;
  std::map<std::string, std::string> env;
  std::vector<Metric> metrics;
};

struct VerifyConfig {
  std::optional<Level> level;
  std::optional<std::chrono::milliseconds> timeout;
  std::vector<std::string> launcher;
  std::vector<TestConfig> tests;
  std::vector<AllowedSymbol> allow_symbols;
  std::vector<CoverageWaiver> waive_coverage;
  fs::path baseline;                                        // A folder of earlier evidence.
  std::map<std::string, std::vector<std::string>> slurm;    // GPU to srun options.
  std::map<std::string, std::vector<std::string>> runners;  // GPU to CI runner labels.
};

struct ChannelConfig {
  std::string name;  // Its key under `channels:`, which --to and --from take in place of the URL.
  std::string url;
  Level require = Level::gpu;
  bool accept_emulated = false;
  bool every_family_member = false;
};

struct Config {
  fs::path file;  // Empty if there is none.
  fs::path rocm;
  fs::path python;
  fs::path output;
  std::vector<std::string> gpus;
  bool each_gpu = false;
  std::vector<std::string> formats = {"wheel"};
  Compression compression = Compression::standard;
  std::optional<uint64_t> cache_limit;
  bool use_patchelf = false;  // elf_editor: patchelf
  std::vector<fs::path> plugins;
  std::vector<PackageConfig> packages;
  PackageConfig defaults;  // The top-level package keys, for wheels named on the command line.
  VerifyConfig verify;
  std::vector<ChannelConfig> channels;
  Rules rules = builtin_rules();  // With the config's own added.
};

}  // namespace rockpack
