#include "core/cli/help.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace rockpack {
namespace {

constexpr size_t page_width = 100;
constexpr size_t longest_label_beside_text = 28;

std::string wrap(const std::string& text, size_t indent) {
  std::string wrapped;
  size_t column = indent;
  for (const std::string& word : split(text, " ")) {
    if (column > indent) {
      const bool fits = column + 1 + word.size() <= page_width;
      wrapped += fits ? " " : "\n" + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    wrapped += word;
    column += word.size();
  }
  return wrapped;
}

std::string as_sentence(std::string text) { return text.ends_with('.') ? text : text + "."; }

// Returns an empty line, the heading, and the rows in two wrapped columns, or "" if there are no rows.
// scripts/write-reference.py reads this layout.
std::string help_section(const std::string& heading, const std::vector<HelpRow>& rows) {
  if (rows.empty()) return "";
  size_t width = 12;
  for (const HelpRow& row : rows) {
    if (row.label.size() <= longest_label_beside_text) width = std::max(width, row.label.size());
  }
  std::string text = fmt::format("\n\n{}:", heading);
  for (const HelpRow& row : rows) {
    text += fmt::format("\n  {:<{}}", row.label, width);
    if (row.label.size() > width) text += "\n" + std::string(width + 2, ' ');
    text += "  " + wrap(row.text, width + 4);
  }
  return text;
}

}  // namespace

std::vector<Flag> all_flags(const Command& command) {
  std::vector<Flag> flags = command.flags;
  flags.push_back(
      {.names = "-v,--verbose",
       .help = "Show each pass with its time, each decision with its reason, and each program that is run"});
  flags.push_back({.names = "-h,--help", .help = "Show this help"});
  return flags;
}

std::vector<std::string> spellings_of(const Flag& flag) { return split(flag.names, ", "); }

std::string label_of(const Flag& flag) {
  return join(spellings_of(flag), ", ") + (flag.value.empty() ? "" : " " + flag.value);
}

std::string description_of(const Flag& flag) {
  std::string text = flag.help;
  if (!flag.choices.empty()) text = as_sentence(text) + " One of: " + join(flag.choices, ", ");
  if (flag.repeatable) text = as_sentence(text) + " Can be repeated";
  return text;
}

std::string usage_line(const std::string& name, const Command& command) {
  std::string line = "rockpack " + name;
  for (const Operand& operand : command.operands) {
    const std::string word = operand.name + (operand.repeatable ? "..." : "");
    line += operand.required ? " " + word : " [" + word + "]";
  }
  for (const Flag& flag : command.flags) {
    if (flag.required) line += fmt::format(" {} {}", spellings_of(flag).back(), flag.value);
  }
  return command.flags.empty() ? line : line + " [flags]";
}

std::string to_string(OptionSpec::Type type) {
  constexpr std::array names = {"text", "boolean", "integer", "list"};
  return names.at(static_cast<size_t>(type));
}

std::string options_help(const std::vector<FormatInfo>& formats) {
  std::string text;
  for (const FormatInfo& format : formats) {
    std::vector<HelpRow> rows;
    for (const OptionSpec& option : format.options) {
      rows.push_back({fmt::format("{} ({})", option.name, to_string(option.type)),
                      description_of({.help = option.help, .choices = option.choices})});
    }
    text +=
        help_section(fmt::format("Format {0}, with its keys under options.{0} in the config", format.name),
                     rows.empty() ? std::vector<HelpRow>{{"(none)", "It has no options"}} : rows);
  }
  return text;
}

std::string overview_help(const std::string& prefix) {
  std::vector<std::pair<std::string, std::vector<HelpRow>>> groups;
  for (const ListedCommand& listed : command_list()) {
    if (!listed.name.starts_with(prefix)) continue;
    if (groups.empty() || groups.back().first != listed.group) groups.push_back({listed.group, {}});
    groups.back().second.push_back({listed.name, listed.describe().summary});
  }
  std::string text = wrap(fmt::format("rockpack: {}", product_summary), 0);
  text += fmt::format("\n\nUsage: rockpack {}COMMAND [flags]", prefix);
  for (const auto& [heading, rows] : groups) text += help_section(heading, rows);
  return text +
         "\n\n`rockpack COMMAND --help` shows a command's flags, and `rockpack --version` the version.";
}

std::string command_help(const std::string& name, const Command& command, const Arguments& arguments) {
  std::vector<HelpRow> operands;
  for (const Operand& operand : command.operands) operands.push_back({operand.name, operand.help});
  std::vector<HelpRow> flags;
  for (const Flag& flag : all_flags(command)) flags.push_back({label_of(flag), description_of(flag)});
  const std::string details = command.details.empty() ? "" : "\n\n" + wrap(command.details, 0);
  return wrap(command.summary, 0) + details + "\n\nUsage: " + usage_line(name, command) +
         help_section("Arguments", operands) + help_section("Flags", flags) +
         (command.help_footer ? command.help_footer(arguments) : "");
}

}  // namespace rockpack
