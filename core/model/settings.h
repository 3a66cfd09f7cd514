// The parts of a config that later passes carry along in the graph and in records. Parsing is in core/config.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

enum class RuntimeMode { bundle, depend, system };
enum class Level { static_checks, load, dispatch, gpu };

inline constexpr Level all_levels[] = {Level::static_checks, Level::load, Level::dispatch, Level::gpu};

// As the config and the flags spell them, in the order of the enums.
extern const std::vector<std::string> runtime_names;
extern const std::vector<std::string> level_names;

std::string to_string(RuntimeMode mode);
std::string to_string(Level level);
// These throw a usage error.
RuntimeMode parse_runtime_mode(const std::string& text);
Level parse_level(const std::string& text);

// Maps each option's name to its values, as text. An option that is not a list has one value.
using FormatOptions = std::map<std::string, std::vector<std::string>>;

// What `environment:` gives one variable: a fixed value, or else the first of the paths that the package has.
struct VariableSetting {
  std::optional<std::string> value;
  std::vector<std::string> paths;
};

// By the variable's name.
using VariableSettings = std::map<std::string, VariableSetting>;

struct FileMapping {
  fs::path source;          // A file, a folder or a glob.
  std::string destination;  // Relative to the install prefix, or in one of the wheel's folders.
};

// One item of `packages:`. Top-level `version`, `runtime`, `include`, `exclude`, `max_size` and `options`
// are already folded in.
struct PackageConfig {
  std::string name;     // May be empty for a wheel, which has its own.
  std::string version;  // May be empty for a wheel too.
  std::string summary;
  std::string license;  // An SPDX expression.
  std::vector<fs::path> license_files;
  std::string homepage;

  fs::path wheel;  // A file or a glob. Each match is a package.
  std::vector<FileMapping> files;
  std::vector<std::string> components;
  std::vector<std::string> omit;  // Globs of paths that are left out.
  VariableSettings environment;

  RuntimeMode runtime = RuntimeMode::bundle;
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  std::map<std::string, std::string> pins;       // PEP 440 limits, by the dependency's normalized name.
  std::vector<std::string> formats;              // Empty for all of the config's.
  std::optional<std::vector<std::string>> gpus;  // None for the config's.
  std::optional<uint64_t> max_size;
  std::vector<std::string> version_files;        // Globs of text files that `promote --version` rewrites.
  std::map<std::string, FormatOptions> options;  // By format.
};

struct Metric {
  std::string name;
  bool higher_is_better = true;
  double tolerance = 0.05;  // The share by which it may be worse than the baseline.
};

// Maps each key of a test to a digest of its value, so that the gate can tell which key changed after a run.
// The values themselves may be private, and are never stored.
using TestDefinition = std::map<std::string, std::string>;

struct TestConfig {
  std::string name;  // As the config has it, with no variable filled in.
  // The command, split into words as a shell would, though no shell runs it. This and `env` may hold secrets.
  std::vector<std::string> run;
  std::vector<std::string> packages;  // Globs of names. Empty for all.
  Level level = Level::load;
  bool isolate = true;
  std::optional<std::chrono::milliseconds> timeout;
  std::map<std::string, std::string> env;
  std::vector<Metric> metrics;
  TestDefinition definition;
  // True if the test comes from a record instead of the config. It then has only its name, packages, level
  // and definition, so the gate can ask for it but `verify` cannot run it.
  bool is_promised = false;

  bool needs_gpu() const { return level == Level::gpu; }
};

// One item of `channels:`. The fields from `require` on are the policy that the gate applies.
struct ChannelConfig {
  std::string name;  // Its key under `channels:`, which --to and --from take in place of the URL.
  std::string url;
  std::string public_url;  // Where its users find it, for the front page.
  bool conda_shards = true;
  std::string acl;  // The canned ACL of each upload, or "none". If empty, the channel's stored ACL applies.
  Level require = Level::gpu;
  bool accept_emulated = false;
  bool every_family_member = false;
  std::optional<double> max_growth;  // The share by which a package may outgrow its previous release.
  bool keep_gpus = true;
};

}  // namespace rockpack
