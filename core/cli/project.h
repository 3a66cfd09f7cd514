// The config and the formats that a command works with.
#pragma once

#include "core/cli/command.h"
#include "core/config/config_file.h"
#include "core/model/record.h"
#include "core/plugin/format.h"

namespace rockpack {

struct Project {
  Config config;
  Formats formats;
};

// Calls `parse` on the value of a flag or a variable. If that fails, the error starts with `name`, which the
// parser does not know.
template <class Parse>
auto parse_setting(const std::string& name, const std::string& text, Parse parse) {
  try {
    return parse(text);
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostics().front();
    diagnostic.message = name + ": " + diagnostic.message;
    throw Error(diagnostic, ExitCode::usage);
  }
}

inline const Flag config_flag{.names = "--config",
                              .value = "FILE",
                              .help = "Read this config. The default is ./rockpack.yaml, if there is one"};
inline const Flag plugin_flag{
    .names = "--plugin", .value = "FILE", .help = "Load a format plugin", .repeatable = true};
inline const Flag json_flag{.names = "--json", .help = "Print the result as JSON"};
inline const Flag python_flag{
    .names = "--python", .value = "EXE", .help = "Use this Python's version and environment"};
inline const Flag timeout_flag{.names = "--timeout",
                               .value = "SECONDS",
                               .help =
                                   "Limit each probe and each test to this time, in seconds or with a unit, "
                                   "as in 10m. The default is 5m for a probe and 30m for a test"};

inline constexpr char default_config_name[] = "rockpack.yaml";
// Returns the folder's rockpack.yaml, or else its rockpack.yml.
std::optional<fs::path> find_config(const fs::path& folder);

Formats builtin_formats();
std::vector<FormatInfo> describe(const Formats& formats);
// Returns the formats that load_project would register. It reads only the config's list of plugins, so
// mistakes in its other keys do not matter.
std::vector<FormatInfo> known_formats(const Arguments& arguments);

// Reads `config_file`, else --config, else ./rockpack.yaml if there is one. Registers the built-in formats
// and the plugins of --plugin and of the config, checks the formats' options, and applies --python and
// --timeout.
Project load_project(const Arguments& arguments, const fs::path& config_file,
                     ConfigUse use = ConfigUse::building);
// Loads the project for a command that takes a dist or a channel and runs no test. Variables that only a
// build or a test needs may then be unset.
inline Project load_release_project(const Arguments& arguments) {
  return load_project(arguments, {}, ConfigUse::releasing);
}

// Adds the GPUs and families that the build's config defined and stored in the records. Flags can then name
// them in a job that has the dist but no config.
void learn_gpu_names(Config& config, const Manifest& manifest);

inline fs::path default_dist(const Config& config) { return config.output.empty() ? "dist" : config.output; }

// Returns settings with the time stamp of SOURCE_DATE_EPOCH and the config's compression, and with no cache.
WriteSettings write_settings(const Config& config);

inline const Flag cache_folder_flag{
    .names = "--cache-dir",
    .value = "DIR",
    .help = "Keep the cache in this folder. The default is $XDG_CACHE_HOME/rockpack"};
inline const Flag no_cache_flag{.names = "--no-cache", .help = "Neither read nor write the cache"};
// Returns settings with only the cache filled in: the folder that the flags choose, and the config's limit.
WriteSettings cache_settings(const Arguments& arguments, const Config& config);

// What the operands name: whole dists, some of a dist's archives, or archives that stand alone.
struct Operands {
  Manifest manifest;  // The records of each dist involved, and a made-up one for each other archive.
  std::vector<ArtifactId> artifacts;  // The ones that the operands name.
};

Operands find_operands(const std::vector<std::string>& paths, const std::vector<std::string>& gpus,
                       Project& project, Reporter& reporter);

inline const Flag exclude_flag{
    .names = "--exclude",
    .value = "GLOB",
    .help = "For a package outside a dist, accept that these libraries are left to its user",
    .repeatable = true};
void add_excludes(const Arguments& arguments, Config& config);

}  // namespace rockpack
