// Each command is described by a table of its operands and flags. The parser, the help, the man page, the
// completions and docs/reference/commands.md are all made from these tables. After changing one, run
// scripts/write-reference.py.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/lists.h"
#include "base/reporter.h"

namespace rockpack {

struct Flag {
  std::string names;  // "--gpu" or "-o,--output"
  std::string value;  // Its placeholder, such as "FILE"; empty for a switch.
  std::string help;
  bool repeatable = false;
  bool required = false;
  std::vector<std::string> choices;
};

inline std::vector<Flag> join_flags(std::initializer_list<std::vector<Flag>> groups) {
  std::vector<Flag> flags;
  for (const std::vector<Flag>& group : groups) append(flags, group);
  return flags;
}

struct Operand {
  std::string name;  // "DIST"
  std::string help;
  bool repeatable = false;
  bool required = true;
  bool may_be_empty = false;  // Off by default, since an empty word is usually an unset shell variable.
};

// What the user typed. Values are found by a flag's long name, such as "--output", or by an operand's name.
struct Arguments {
  std::map<std::string, std::vector<std::string>> given;
  std::vector<std::string> raw;  // The unparsed words, for a command with `reads_own_words`.

  bool has(const std::string& name) const { return given.contains(name); }
  std::vector<std::string> values(const std::string& name) const {
    return has(name) ? given.at(name) : std::vector<std::string>();
  }
  // Returns the last value that was given.
  std::optional<std::string> value(const std::string& name) const {
    const std::vector<std::string> all = values(name);
    return all.empty() ? std::nullopt : std::optional(all.back());
  }
  // Returns the last value that was given, or "" if there was none.
  std::string text(const std::string& name) const { return value(name).value_or(""); }
};

struct Command {
  std::string summary;  // One line, for the list of commands.
  std::string details;  // Further sentences for the command's own help, if it needs any.
  std::vector<Operand> operands;
  std::vector<Flag> flags;
  std::function<ExitCode(const Arguments&, Reporter&)> run;
  // Set for a command that follows another tool's grammar. It gets its words unparsed, in `Arguments::raw`.
  bool reads_own_words = false;
  // More text for the end of --help, which may depend on the flags that came with it.
  std::function<std::string(const Arguments&)> help_footer;
};

struct ListedCommand {
  std::string name;   // "build", or two words: "plugin new".
  std::string group;  // Its heading in the help.
  Command (*describe)();
};

// Every command, in the order in which the help lists them.
const std::vector<ListedCommand>& command_list();

Command build_command();
Command inspect_command();
Command why_command();
Command verify_command();
Command run_command();
Command keygen_command();
Command status_command();
Command publish_command();
Command promote_command();
Command yank_command();
Command pull_command();
Command list_command();
Command diff_command();
Command prune_command();
Command reindex_command();
Command repair_command();
Command show_command();
Command lddtree_command();
Command elf_command();
Command init_command();
Command check_command();
Command schema_command();
Command doctor_command();
Command cache_command();
Command matrix_command();
Command plugin_new_command();
Command plugin_test_command();
Command completions_command();
Command man_command();

inline Error wrong_usage(std::string message, std::string help) {
  return Error(Diagnostic{.message = std::move(message), .help = std::move(help)}, ExitCode::usage);
}

inline bool is_help_flag(const std::string& word) { return word == "--help" || word == "-h"; }
inline bool is_verbose_flag(const std::string& word) {
  return word == "--verbose" ||
         (word.starts_with("-v") && word.find_first_not_of('v', 1) == std::string::npos);
}

// Reads the words after the command's `name`, or throws a usage error. If --help is among them, required
// flags and operands may be missing.
Arguments parse_arguments(const std::string& name, const Command& command,
                          const std::vector<std::string>& words);

}  // namespace rockpack
