#include "core/cli/parser.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "core/cli/help.h"

namespace rockpack {
namespace {

// CLI11 takes the words last first. It reads `--flag=` as `--flag`, so that gets its empty value as a word.
std::vector<std::string> reversed_for_cli11(const std::vector<std::string>& words) {
  std::vector<std::string> reversed;
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    if (word->starts_with("--") && word->find('=') == word->size() - 1) reversed.emplace_back();
    reversed.push_back(*word);
  }
  return reversed;
}

class WordParser {
 public:
  WordParser(const std::string& name, const Command& command)
      : name_(name), command_(command), flags_(flags_with_help(command)) {}

  Arguments parse(const std::vector<std::string>& words) {
    arguments_.raw = words;
    const std::vector<std::string> rest = read_flags(words);
    if (arguments_.has("--help")) return arguments_;
    read_operands(without_unknown_flags(rest));
    for (const Flag& flag : flags_) check_flag(flag);
    mistakes_.throw_if_errors(ExitCode::usage);
    return arguments_;
  }

 private:
  std::string see_help() const { return fmt::format("see `rockpack {} --help`", name_); }

  // Returns the words that no flag took.
  std::vector<std::string> read_flags(const std::vector<std::string>& words) {
    CLI::App app;
    app.set_help_flag();
    app.allow_extras();
    for (const Flag& flag : flags_) {
      CLI::Option* option = flag.value.empty() ? app.add_flag(flag.names)->disable_flag_override()
                                               : app.add_option(flag.names)->type_name(flag.value);
      option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
    try {
      app.parse(reversed_for_cli11(words));
    } catch (const CLI::ParseError& error) {
      throw Error(Diagnostic{.message = error.what(), .help = see_help()}, ExitCode::usage);
    }
    for (const Flag& flag : flags_) {
      const CLI::Option* option = app.get_option(spellings_of(flag).back());
      if (option->count() > 0) arguments_.given[spellings_of(flag).back()] = option->results();
    }
    return app.remaining();
  }

  std::vector<std::string> known_spellings() const {
    std::vector<std::string> known;
    for (const Flag& flag : flags_) {
      for (const std::string& spelling : spellings_of(flag)) known.push_back(spelling);
    }
    return known;
  }

  std::vector<std::string> without_unknown_flags(const std::vector<std::string>& words) {
    std::vector<std::string> operands;
    bool flags_ended = false;
    for (const std::string& word : words) {
      if (flags_ended || word.size() < 2 || word[0] != '-') {
        operands.push_back(word);
      } else if (word == "--") {
        flags_ended = true;
      } else {
        const std::string flag = word.substr(0, word.find('='));
        const std::string nearest = flag.size() > 2 ? nearest_spelling(flag, known_spellings()) : "";
        mistakes_.error({.message = fmt::format("rockpack {} has no flag {}", name_, flag),
                         .help = nearest.empty() ? see_help() : fmt::format("did you mean {}?", nearest)});
      }
    }
    // An unknown flag's value would be taken for an operand, so nothing more can be judged.
    mistakes_.throw_if_errors(ExitCode::usage);
    return operands;
  }

  void read_operands(const std::vector<std::string>& words) {
    size_t required = 0;
    for (const Operand& operand : command_.operands) required += operand.required;
    size_t spare = words.size() - std::min(words.size(), required);
    auto next = words.begin();
    for (const Operand& operand : command_.operands) {
      if (operand.required && next == words.end()) {
        mistakes_.error({.message = fmt::format("{} is missing", operand.name),
                         .notes = {fmt::format("{}: {}", operand.name, operand.help)},
                         .help = "usage: " + usage_line(name_, command_)});
        continue;
      }
      const size_t extra = operand.repeatable ? spare : std::min<size_t>(spare, !operand.required);
      spare -= extra;
      for (size_t i = 0; i < extra + operand.required; ++i) arguments_.given[operand.name].push_back(*next++);
    }
    if (std::ranges::count(words, "") > 0)
      mistakes_.error({.message = "an argument is empty", .help = see_help()});
    if (next != words.end()) {
      mistakes_.error({.message = fmt::format("unexpected argument '{}'", *next),
                       .help = "usage: " + usage_line(name_, command_)});
    }
  }

  void check_flag(const Flag& flag) {
    const std::string name = spellings_of(flag).back();
    const std::vector<std::string> values = arguments_.values(name);
    if (flag.required && values.empty()) {
      mistakes_.error({.message = fmt::format("{} {} is missing", name, flag.value),
                       .notes = {fmt::format("{}: {}", name, flag.help)}});
    }
    if (!flag.repeatable && values.size() > 1 && values.front() != values.back()) {
      mistakes_.error({.message = fmt::format("{} is given twice, as '{}' and as '{}'", name, values.front(),
                                              values.back()),
                       .help = "give it once"});
    }
    for (const std::string& value : values) check_value(flag, value);
  }

  // An unset shell variable leaves a value empty, or lets the next flag slip into its place.
  void check_value(const Flag& flag, const std::string& value) {
    const std::string name = spellings_of(flag).back();
    const bool may_be_empty = flag.value == "COMMAND" || flag.value == "TEXT";
    if ((value.empty() && !may_be_empty) || std::ranges::count(known_spellings(), value) > 0) {
      mistakes_.error({.message = fmt::format("{} needs a value: {}", name, flag.value), .help = see_help()});
    } else if (!flag.choices.empty() && std::ranges::count(flag.choices, value) == 0) {
      mistakes_.error({.message = fmt::format("{} cannot be '{}'", name, value),
                       .help = "use one of: " + join(flag.choices, ", ")});
    }
  }

  const std::string& name_;
  const Command& command_;
  const std::vector<Flag> flags_;
  Arguments arguments_;
  Diagnostics mistakes_;
};

}  // namespace

Arguments parse_arguments(const std::string& name, const Command& command,
                          const std::vector<std::string>& words) {
  if (!command.reads_own_words) return WordParser(name, command).parse(words);
  Arguments arguments{.raw = words};
  if (words.size() == 1 && (words[0] == "--help" || words[0] == "-h")) arguments.given["--help"] = {"true"};
  return arguments;
}

}  // namespace rockpack
