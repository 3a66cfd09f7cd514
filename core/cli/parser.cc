// Parses a command's words by its table. Mistakes are collected, so that the user sees several at once.
#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "core/cli/command.h"
#include "core/cli/help.h"

namespace rockpack {
namespace {

class WordParser {
 public:
  WordParser(const std::string& name, const Command& command)
      : name_(name), command_(command), flags_(all_flags(command)) {}

  Arguments parse(const std::vector<std::string>& words) {
    const std::vector<std::string> operands = read_flags(words);
    if (arguments_.has("--help")) return arguments_;
    // Stop here after an unknown flag. Its value would be taken for an operand, and cause misleading errors.
    mistakes_.throw_if_errors(ExitCode::usage);
    read_operands(operands);
    for (const Flag& flag : flags_) check_flag(flag);
    mistakes_.throw_if_errors(ExitCode::usage);
    return arguments_;
  }

 private:
  std::string see_help() const { return fmt::format("see `rockpack {} --help`", name_); }

  // Returns the operands.
  std::vector<std::string> read_flags(const std::vector<std::string>& words) {
    std::vector<std::string> operands;
    for (std::deque<std::string> rest(words.begin(), words.end()); !rest.empty();) {
      const std::string word = rest.front();
      rest.pop_front();
      if (word == "--") {
        operands.insert(operands.end(), rest.begin(), rest.end());
        break;
      }
      if (word.size() < 2 || word[0] != '-') {
        operands.push_back(word);
      } else {
        read_flag(word, rest);
      }
    }
    return operands;
  }

  // A flag's value is either attached, as in --output=DIR and -oDIR, or the next word.
  void read_flag(const std::string& word, std::deque<std::string>& rest) {
    const bool is_long = word[1] == '-';
    const std::string name = word.substr(0, is_long ? word.find('=') : 2);
    const auto flag = std::ranges::find_if(
        flags_, [&](const Flag& each) { return std::ranges::count(spellings_of(each), name) > 0; });
    if (flag == flags_.end()) return report_unknown(word.substr(0, word.find('=')));

    std::optional<std::string> value;
    if (name != word) value = word.substr(name.size() + (is_long ? 1 : 0));
    if (flag->value.empty()) {
      // Short switches can be combined, so the rest of the word is read as the next flag.
      if (value && !is_long) rest.push_front("-" + *value);
      if (value && is_long && value != "true")
        mistakes_.error({.message = name + " takes no value", .help = see_help()});
      value = "true";
    } else if (!value && rest.empty()) {
      return mistakes_.error(
          {.message = fmt::format("{} needs a value: {}", name, flag->value), .help = see_help()});
    } else if (!value) {
      value = rest.front();
      rest.pop_front();
    }
    arguments_.given[spellings_of(*flag).back()].push_back(*value);
  }

  std::vector<std::string> known_spellings() const {
    std::vector<std::string> known;
    for (const Flag& flag : flags_) append(known, spellings_of(flag));
    return known;
  }

  void report_unknown(const std::string& flag) {
    const std::string nearest = flag.size() > 2 ? nearest_spelling(flag, known_spellings()) : "";
    mistakes_.error({.message = fmt::format("rockpack {} has no flag {}", name_, flag),
                     .help = nearest.empty() ? see_help() : fmt::format("did you mean {}?", nearest)});
  }

  // Each required operand takes one word. The spare words go to the optional and repeatable ones, in order.
  void read_operands(const std::vector<std::string>& words) {
    const size_t required = std::ranges::count_if(command_.operands, &Operand::required);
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
    if (std::ranges::count(words, "") > 0 && std::ranges::none_of(command_.operands, &Operand::may_be_empty))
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

  // Refuses a value that is empty or is itself a flag. Both are what an unset shell variable leaves behind.
  void check_value(const Flag& flag, const std::string& value) {
    const std::string name = spellings_of(flag).back();
    const bool may_be_empty = flag.value == "COMMAND" || flag.value == "TEXT" || flag.value == "PATHS";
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
  // Only --help and --verbose are read for such a command. A flag's values are skipped, since one may look
  // like -v.
  Arguments arguments;
  size_t values_to_come = 0;
  for (const std::string& word : words) {
    if (values_to_come > 0) {
      --values_to_come;
    } else if (is_help_flag(word)) {
      arguments.given["--help"] = {"true"};
    } else if (is_verbose_flag(word) || word == "--debug") {
      arguments.given["--verbose"] = {"true"};
      continue;
    } else if (const auto flag = std::ranges::find(command.flags, word, &Flag::names);
               flag != command.flags.end()) {
      values_to_come = split(flag->value, " ").size();
    }
    arguments.raw.push_back(word);
  }
  return arguments;
}

}  // namespace rockpack
