// Commands are tables. The parser, the help, the man page and the completions are all made from them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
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

struct Operand {
  std::string name;  // "DIST"
  std::string help;
  bool repeatable = false;
  bool required = true;
};

// What the user typed, by a flag's last name ("--output") or an operand's name.
struct Arguments {
  std::map<std::string, std::vector<std::string>> given;
  std::vector<std::string> raw;  // For a command that reads its own words.

  bool has(const std::string& name) const;
  std::optional<std::string> value(const std::string& name) const;
  std::vector<std::string> values(const std::string& name) const;
};

struct Command {
  std::string summary;
  std::vector<Operand> operands;
  std::vector<Flag> flags;
  std::function<ExitCode(const Arguments&, Reporter&)> run;
  // It gets its words unparsed, because it follows another tool's grammar; `flags` then only documents it.
  bool reads_own_words = false;
  // More text for the end of --help, which may depend on the flags that came with it.
  std::function<std::string(const Arguments&)> help_footer;
};

}  // namespace rockpack
