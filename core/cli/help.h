// The text of --help, and the phrases that the man page and the completions share with it.
#pragma once

#include <string_view>

#include "core/cli/command.h"
#include "core/model/format_info.h"

namespace rockpack {

inline constexpr std::string_view product_summary =
    "turn a finished ROCm build into wheels and conda packages, prove that they work, and publish them";

// Returns the command's own flags, followed by --verbose and --help.
std::vector<Flag> all_flags(const Command& command);
std::vector<std::string> spellings_of(const Flag& flag);
// Returns text such as "-o, --output DIR".
std::string label_of(const Flag& flag);
// Returns the flag's help, followed by its choices and by whether it can be repeated.
std::string description_of(const Flag& flag);
std::string usage_line(const std::string& name, const Command& command);

std::string to_string(OptionSpec::Type type);

struct HelpRow {
  std::string label;
  std::string text;
};

// Lists the options of each format, in a section for each.
std::string options_help(const std::vector<FormatInfo>& formats);
// Lists the commands whose names start with `prefix`.
std::string overview_help(const std::string& prefix);
std::string command_help(const std::string& name, const Command& command, const Arguments& arguments);

}  // namespace rockpack
