// Writes completion scripts for bash, zsh and fish from the command tables.
#include <fmt/core.h>

#include "base/text.h"
#include "base/values.h"
#include "core/cli/console.h"
#include "core/cli/help.h"
#include "core/rocm/rules.h"

namespace rockpack {
namespace {

using Words = std::vector<std::string>;

const Words shells = {"bash", "zsh", "fish"};

// A point on the command line, with what may follow it: the start, a command, or a group of commands.
struct Place {
  std::string name;  // "", "plugin", "plugin new"
  std::vector<HelpRow> next_words;
  std::vector<Flag> flags;
};

Words gpu_names() {
  Words names;
  for (const GpuRule& gpu : builtin_rules().gpus) names.push_back(gpu.name);
  for (const FamilyRule& family : builtin_rules().families) names.push_back(family.name);
  return names;
}

// A script takes the first place that matches, so "plugin new" comes before "plugin", and the start comes
// last.
std::vector<Place> places() {
  std::vector<Place> all;
  std::map<std::string, Place> groups;
  Place top{.flags = all_flags({.flags = {{.names = "--version", .help = "Show the version"}}})};
  for (const ListedCommand& listed : command_list()) {
    const Command command = listed.describe();
    Place& place = all.emplace_back(Place{.name = listed.name, .flags = all_flags(command)});
    for (Flag& flag : place.flags) {
      if (flag.names == "--gpu") flag.choices = gpu_names();
    }
    if (listed.describe == completions_command) {
      for (const std::string& shell : shells) place.next_words.push_back({shell, "For " + shell});
    }
    const Words words = split(listed.name, " ");
    if (words.size() == 1 || !groups.contains(words[0]))
      top.next_words.push_back({words[0], words.size() == 1 ? command.summary : listed.group});
    if (words.size() > 1) groups[words[0]].next_words.push_back({words[1], command.summary});
  }
  for (const auto& [name, group] : groups) all.push_back({.name = name, .next_words = group.next_words});
  all.push_back(top);
  return all;
}

// Returns the place's pattern in a shell `case`. It is matched against the words typed so far, each followed
// by a space.
std::string case_pattern(const Place& place) {
  return place.name.empty() ? "*" : shell_word(place.name + " ") + "*";
}

std::string bash_case(const Place& place) {
  Words flags;
  Words next;
  std::string values;
  for (const HelpRow& word : place.next_words) next.push_back(word.label);
  for (const Flag& flag : place.flags) {
    append(flags, spellings_of(flag));
    if (!flag.value.empty())
      values += fmt::format("        {}) words={} ;;\n", join(spellings_of(flag), "|"),
                            shell_word(join(flag.choices, " ")));
  }
  return fmt::format(
      "    {})\n      flags={}\n      case $previous in\n{}        *) words={} ;;\n      esac ;;\n",
      case_pattern(place), shell_word(join(flags, " ")), values, shell_word(join(next, " ")));
}

std::string bash_script() {
  std::string cases;
  for (const Place& place : places()) cases += bash_case(place);
  return fmt::format(R"script(_rockpack() {{
  local current=$2 previous=$3 flags words
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD-2]}}
  case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}  esac
  [[ $current == -* ]] && words=$flags
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _rockpack rockpack)script",
                     cases);
}

std::string zsh_case(const Place& place) {
  std::string text = fmt::format("    {})\n", case_pattern(place));
  const size_t depth = split(place.name, " ").size();
  text += fmt::format("      shift {0} words; (( CURRENT -= {0} ))\n", depth);
  Words next;
  for (const HelpRow& word : place.next_words) next.push_back(shell_word(word.label + ":" + word.text));
  if (!next.empty()) text += fmt::format("      offered=({})\n", join(next, " "));
  text += "      _arguments";
  for (const Flag& flag : place.flags) {
    const std::string help = replace_all(replace_all(flag.help, "[", "\\["), "]", "\\]");
    const std::string action = flag.choices.empty() ? "_files" : "(" + join(flag.choices, " ") + ")";
    const std::string value =
        flag.value.empty() ? "" : fmt::format(":{}:{}", replace_all(flag.value, ":", "\\:"), action);
    for (const std::string& spelling : spellings_of(flag)) {
      const bool takes_equals = !value.empty() && spelling.starts_with("--");
      text += " \\\n        " + shell_word(fmt::format("{}{}{}[{}]{}", flag.repeatable ? "*" : "", spelling,
                                                       takes_equals ? "=" : "", help, value));
    }
  }
  return text + (next.empty() ? " '*:file:_files' ;;\n" : " '1:word:{_describe word offered}' ;;\n");
}

std::string zsh_script() {
  std::string cases;
  for (const Place& place : places()) cases += zsh_case(place);
  return fmt::format(R"script(#compdef rockpack
_rockpack() {{
  local -a offered
  case "${{words[2,CURRENT-1]}} " in
{}  esac
}}
if [[ $funcstack[1] == _rockpack ]]; then _rockpack "$@"; else compdef _rockpack rockpack; fi)script",
                     cases);
}

std::string fish_quoted(const std::string& text) {
  return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
}

std::string fish_script() {
  std::string script = R"script(function __rockpack_after
    set -l typed (commandline -opc)[2..]
    string match -q -- "$argv *" "$typed "
end
function __rockpack_at
    set -l typed (commandline -opc)[2..]
    test "$typed" = "$argv"
end)script";
  for (const Place& place : places()) {
    const std::string at = fmt::format("\ncomplete -c rockpack -n '__rockpack_at {}'", place.name);
    const std::string after = fmt::format("\ncomplete -c rockpack -n '__rockpack_after {}'", place.name);
    for (const HelpRow& word : place.next_words)
      script += fmt::format("{} -f -a {} -d {}", at, word.label, fish_quoted(word.text));
    for (const Flag& flag : place.flags) {
      script += place.name.empty() ? at : after;
      for (const std::string& spelling : spellings_of(flag))
        script += spelling.starts_with("--") ? " -l " + spelling.substr(2) : " -s " + spelling.substr(1);
      if (!flag.value.empty())
        script += flag.choices.empty() ? " -r" : " -x -a " + fish_quoted(join(flag.choices, " "));
      script += " -d " + fish_quoted(flag.help);
    }
  }
  return script;
}

ExitCode print_completions(const Arguments& arguments, Reporter&) {
  const std::string& shell = shells[parse_choice(arguments.text("SHELL"), shells)];
  print_result(shell == "bash" ? bash_script() : shell == "zsh" ? zsh_script() : fish_script());
  return ExitCode::done;
}

}  // namespace

Command completions_command() {
  return {.summary = "Print a shell's completion script",
          .details =
              "`cmake --install` puts these scripts where the shells look for them. Otherwise, save the "
              "script and source it from your shell's startup file.",
          .operands = {{.name = "SHELL", .help = "The shell: bash, zsh or fish"}},
          .run = print_completions};
}

}  // namespace rockpack
