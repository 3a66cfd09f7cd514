// Which formats a command knows, and how their options are shown.
#pragma once

#include "core/cli/command.h"
#include "core/config/config_file.h"
#include "core/host/format.h"

namespace rockpack {

inline constexpr char default_config_name[] = "rockpack.yaml";

// A folder's rockpack.yaml, or rockpack.yml.
std::optional<fs::path> find_config(const fs::path& folder);
// `named`, else --config, else ./rockpack.yaml if there is one.
std::optional<ConfigFile> open_config(const Arguments& arguments, const fs::path& named = {});

// The built-in formats, then the config's plugins, then those of --plugin.
Formats load_formats(const Arguments& arguments, const std::optional<ConfigFile>& config);

std::vector<FormatInfo> describe(const Formats& formats);
std::string to_string(OptionSpec::Type type);
// One section of help for each format.
std::string options_help(const Formats& formats);

}  // namespace rockpack
