// The config and the formats that a command works with.
#pragma once

#include "core/cli/command.h"
#include "core/config/config.h"
#include "core/host/format.h"

namespace rockpack {

struct Project {
  Config config;
  Formats formats;
};

Flag config_flag();
Flag plugin_flag();
Flag json_flag();
Flag python_flag();
Flag timeout_flag();

// Reads `config_file`, else --config, else ./rockpack.yaml if there is one. Registers the built-in formats
// and the plugins of --plugin and of the config, checks the formats' options, and applies --python and
// --timeout.
Project load_project(const Arguments& arguments, const fs::path& config_file = {});

// The timestamp from SOURCE_DATE_EPOCH and the config's compression, with no cache.
WriteSettings write_settings(const Config& config);

}  // namespace rockpack
