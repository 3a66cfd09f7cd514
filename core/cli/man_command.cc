#include <fmt/core.h>

#include "base/own_version.h"
#include "base/text.h"
#include "core/cli/console.h"
#include "core/cli/help.h"

namespace rockpack {
namespace {

constexpr std::string_view closing_sections =
#include "embedded/man_closing.roff.inc"
    ;

// Escapes text for roff. The leading `\&` keeps a dot from being read as a request, and `\-` renders as an
// ASCII hyphen, so that a flag can be pasted into a shell.
std::string roff(std::string_view text) {
  std::string escaped = replace_all(text, "\\", "\\e");
  for (const auto& [from, to] : {std::pair{"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"…", "..."}})
    escaped = replace_all(escaped, from, to);
  return "\\&" + escaped;
}

std::string item(const std::string& label, const std::string& text) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(label), roff(text));
}

std::string command_section(const std::string& name, const Command& command) {
  std::string text = fmt::format(".SS \"{}\"\n{}.\n", roff(usage_line(name, command)), roff(command.summary));
  if (!command.details.empty()) text += roff(command.details) + "\n";
  for (const Operand& operand : command.operands) text += item(operand.name, operand.help);
  for (const Flag& flag : command.flags) text += item(label_of(flag), description_of(flag));
  return text;
}

ExitCode print_man_page(const Arguments&, Reporter&) {
  std::string page = fmt::format(
      ".TH ROCKPACK 1 \"\" \"rockpack {}\"\n.nh\n.ad l\n.SH NAME\nrockpack \\- {}\n"
      ".SH SYNOPSIS\n.B rockpack\n.I COMMAND\n[flags]\n.br\n.B rockpack \\-\\-version\n"
      ".SH COMMANDS\nEach takes \\fB\\-\\-help\\fR, and \\fB\\-v\\fR or \\fB\\-\\-verbose\\fR to show its "
      "passes and decisions. Results go to standard output, and progress to standard "
      "error.\n",
      rockpack_version(), product_summary);
  for (const ListedCommand& listed : command_list()) page += command_section(listed.name, listed.describe());
  print_result(page.append(trim(closing_sections)));
  return ExitCode::done;
}

}  // namespace

Command man_command() { return {.summary = "Print the man page, for `man -l -`", .run = print_man_page}; }

}  // namespace rockpack
