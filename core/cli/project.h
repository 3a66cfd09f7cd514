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

// Names the flag or the variable in the error of a parser that only knows the value.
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

inline const Flag config_flag{
    .names = "--config", .value = "FILE", .help = "The config; by default ./rockpack.yaml, if there is one"};
inline const Flag plugin_flag{
    .names = "--plugin", .value = "FILE", .help = "Load a format plugin", .repeatable = true};
inline const Flag json_flag{.names = "--json", .help = "Print the result as JSON"};
inline const Flag python_flag{
    .names = "--python", .value = "EXE", .help = "The Python whose environment and version to use"};
inline const Flag timeout_flag{.names = "--timeout",
                               .value = "SECONDS",
                               .help = "How long each probe or test may take; units work too, as in 10m"};

inline constexpr char default_config_name[] = "rockpack.yaml";
// A folder's rockpack.yaml, or rockpack.yml.
std::optional<fs::path> find_config(const fs::path& folder);

Formats builtin_formats();
std::vector<FormatInfo> describe(const Formats& formats);
// Those that load_project would register. Of the config, it reads only the plugins.
std::vector<FormatInfo> known_formats(const Arguments& arguments);

// Reads `config_file`, else --config, else ./rockpack.yaml if there is one. Registers the built-in formats
// and the plugins of --plugin and of the config, checks the formats' options, and applies --python and
// --timeout.
Project load_project(const Arguments& arguments, const fs::path& config_file,
                     ConfigUse use = ConfigUse::building);
// The same for a command that takes a dist or a channel, and that runs no test.
inline Project load_release_project(const Arguments& arguments) {
  return load_project(arguments, {}, ConfigUse::releasing);
}

// Adds the GPUs and families that the records' rules define, so that flags can name them with no config.
void learn_gpu_names(Config& config, const Manifest& manifest);

inline fs::path default_dist(const Config& config) { return config.output.empty() ? "dist" : config.output; }

// The timestamp from SOURCE_DATE_EPOCH and the config's compression, with no cache.
WriteSettings write_settings(const Config& config);

inline const Flag cache_folder_flag{.names = "--cache-dir",
                                    .value = "DIR",
                                    .help = "The cache's folder, in place of $XDG_CACHE_HOME/rockpack"};
inline const Flag no_cache_flag{.names = "--no-cache", .help = "Neither read nor write the cache"};
// The config's limit, and the folder that these flags choose.
WriteSettings cache_settings(const Arguments& arguments, const Config& config);

// What the operands name: whole dists, some of a dist's archives, or archives that stand alone.
struct Operands {
  Manifest manifest;  // Of all the dists that are involved, and the archives that are in none.
  std::vector<ArtifactId> artifacts;  // Those to verify.
};

Operands find_operands(const std::vector<std::string>& paths, const std::vector<std::string>& gpus,
                       Project& project, Reporter& reporter);

inline const Flag exclude_flag{.names = "--exclude",
                               .value = "GLOB",
                               .help = "A library that a package outside a dist leaves to its user",
                               .repeatable = true};
void add_excludes(const Arguments& arguments, Config& config);

}  // namespace rockpack
