// The config and the formats that a command works with.
#pragma once

#include "core/cli/command.h"
#include "core/config/config.h"
#include "core/host/format.h"
#include "core/model/record.h"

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

Flag config_flag();
Flag plugin_flag();
Flag json_flag();
Flag python_flag();
Flag timeout_flag();

// Reads `config_file`, else --config, else ./rockpack.yaml if there is one. Registers the built-in formats
// and the plugins of --plugin and of the config, checks the formats' options, and applies --python and
// --timeout.
Project load_project(const Arguments& arguments, const fs::path& config_file = {});
// The same for a command that takes a dist or a channel: a ${VAR} that only building needs may be unset.
Project load_release_project(const Arguments& arguments);

// Adds the GPUs and families that the records' rules define, so that flags can name them with no config.
void learn_gpu_names(Config& config, const Manifest& manifest);

// For Command::help_footer: the options of the formats that load_project would register.
std::string format_options_help(const Arguments& arguments);

inline fs::path default_dist(const Config& config) { return config.output.empty() ? "dist" : config.output; }

// The timestamp from SOURCE_DATE_EPOCH and the config's compression, with no cache.
WriteSettings write_settings(const Config& config);

}  // namespace rockpack
