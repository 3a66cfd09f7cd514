// patchelf's command line. Its grammar is its own: a flag may take two values, the last of several wins,
// and what is printed is the file as it was before the edits.
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "core/cli/commands.h"
#include "core/cli/console.h"
#include "formats/json.h"
#include "rpath/edit.h"
#include "rpath/resolver.h"
#include "rpath/structure.h"

namespace rockpack {
namespace {

std::vector<Flag> elf_flags() {
  return {
      {"--print-rpath", "", "Print the RUNPATH, or else the RPATH"},
      {"--set-rpath", "PATHS", "Set the search path, as a RUNPATH"},
      {"--add-rpath", "PATHS", "Add to the end of the search path", true},
      {"--remove-rpath", "", "Remove both RPATH and RUNPATH"},
      {"--shrink-rpath", "", "Drop the absolute folders that hold no needed library"},
      {"--allowed-rpath-prefixes", "PREFIXES",
       "With --shrink-rpath, also drop absolute folders that begin otherwise"},
      {"--force-rpath", "", "Write the search path as an RPATH"},
      {"--print-soname", "", "Print the SONAME"},
      {"--set-soname", "NAME", "Set the SONAME"},
      {"--print-needed", "", "Print the needed libraries"},
      {"--add-needed", "LIBRARY", "Need this library, before the others", true},
      {"--remove-needed", "LIBRARY", "No longer need this library", true},
      {"--replace-needed", "OLD NEW", "Need another library instead, with the same symbol versions", true},
      {"--print-interpreter", "", "Print the program's loader"},
      {"--set-interpreter", "FILE", "Set the program's loader"},
      {"--print-execstack", "", "Print whether the file asks for an executable stack"},
      {"--clear-execstack", "", "Do not ask for an executable stack"},
      {"--set-execstack", "", "Ask for an executable stack"},
      {"--print-resolved", "", "Print every library that the loader would map, without running anything"},
      {"--output", "FILE", "Write the result here, and leave the input alone"},
      {"--json", "", "Print as JSON"},
  };
}

[[noreturn]] void throw_usage(std::string message) {
  throw Error(
      Diagnostic{.message = std::move(message), .help = "`rockpack elf --help` lists what is supported"},
      ExitCode::usage);
}

Arguments parse_words(const std::vector<std::string>& words) {
  const std::vector<Flag> flags = elf_flags();
  Arguments arguments;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!words[i].starts_with('-')) {
      arguments.given["FILE"].push_back(words[i]);
      continue;
    }
    const std::string name = words[i] == "--interpreter" ? "--set-interpreter" : words[i];
    const auto flag = std::ranges::find(flags, name, &Flag::names);
    if (flag == flags.end()) throw_usage(fmt::format("rockpack elf does not support {}", name));
    std::vector<std::string>& values = arguments.given[name];
    if (!flag->repeatable) values.clear();
    for (size_t left = split(flag->value, " ").size(); left > 0; --left) {
      if (++i == words.size()) throw_usage(fmt::format("{} needs {}", name, flag->value));
      values.push_back(words[i].starts_with('@') ? read_file(words[i].substr(1)) : words[i]);
      if (values.back().find('\0') != std::string::npos)
        throw_usage(fmt::format("the value of {} holds a NUL", name));
      if (values.back().empty() && !name.ends_with("rpath"))
        throw_usage(fmt::format("the value of {} is empty", name));
    }
  }
  if (!arguments.has("FILE")) throw_usage("rockpack elf needs a file");
  if (arguments.has("--output") && arguments.values("FILE").size() > 1)
    throw_usage("--output needs a single input file");
  if (arguments.has("--set-execstack") && arguments.has("--clear-execstack"))
    throw_usage("--set-execstack and --clear-execstack contradict each other");
  return arguments;
}

std::string search_path(const ElfInfo& elf) { return elf.runpath.value_or(elf.rpath.value_or("")); }

bool is_library_for(const ElfInfo& elf, const fs::path& path) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return false;
  const Content content = Content::of_file(path);
  return is_elf(content) && same_architecture(elf, read_elf(content, path));
}

// Folders relative to $ORIGIN stay, since the file may not be where it will be installed.
std::string shrink(const std::string& folders, const ElfInfo& elf, const std::vector<std::string>& prefixes) {
  std::vector<std::string> unfound = elf.needed;
  std::vector<std::string> kept;
  for (const std::string& folder : split(folders, ":")) {
    const auto begins_it = [&](const std::string& prefix) { return folder.starts_with(prefix); };
    const auto is_there = [&](const std::string& name) {
      return is_library_for(elf, fs::path(folder) / name);
    };
    const bool allowed = prefixes.empty() || std::ranges::any_of(prefixes, begins_it);
    if (!folder.starts_with('/') || (allowed && std::erase_if(unfound, is_there) > 0)) kept.push_back(folder);
  }
  return join(kept, ":");
}

std::optional<std::string> new_search_path(const Arguments& arguments, const ElfInfo& elf) {
  std::optional<std::string> folders;
  if (arguments.has("--remove-rpath")) folders = "";
  if (arguments.has("--set-rpath")) folders = arguments.value("--set-rpath");
  for (const std::string& more : arguments.values("--add-rpath")) {
    const std::string before = folders.value_or(search_path(elf));
    folders = before + (before.empty() || more.empty() ? "" : ":") + more;
  }
  if (arguments.has("--shrink-rpath"))
    folders = shrink(folders.value_or(search_path(elf)), elf,
                     split(arguments.value("--allowed-rpath-prefixes").value_or(""), ":"));
  return folders;
}

ElfEdits edits_for(const Arguments& arguments, const ElfInfo& elf) {
  ElfEdits edits{.soname = arguments.value("--set-soname"),
                 .interpreter = arguments.value("--set-interpreter"),
                 .add_needed = arguments.values("--add-needed"),
                 .remove_needed = arguments.values("--remove-needed")};
  (arguments.has("--force-rpath") ? edits.rpath : edits.runpath) = new_search_path(arguments, elf);
  if (arguments.has("--set-execstack") || arguments.has("--clear-execstack"))
    edits.executable_stack = arguments.has("--set-execstack");
  const std::vector<std::string> pairs = arguments.values("--replace-needed");
  for (size_t i = 0; i < pairs.size(); i += 2) edits.replace_needed[pairs[i]] = pairs[i + 1];
  return edits;
}

// The answers to the --print flags for one file, in patchelf's order.
struct Answers {
  std::vector<std::string> lines;
  Json json;
};

void add_resolved(const fs::path& path, const ElfInfo& elf, Answers& answers) {
  // The kernel resolves a program's symlinks before the loader works out $ORIGIN.
  const auto root = std::make_shared<const LoadedFile>(
      LoadedFile{elf.kind == ElfKind::executable ? fs::canonical(path) : fs::absolute(path),
                 std::make_shared<ElfInfo>(elf)});
  Resolver resolver({.library_path = expand_search_path(
                         replace_all(environment_variable("LD_LIBRARY_PATH"), ";", ":"), *root)});
  const LoadOrder order = load_order(resolver, root);
  std::vector<std::string> found;
  std::vector<std::string> missing;
  for (const auto& file : order.files) {
    if (file == root) continue;
    found.push_back(file->path);
    answers.lines.push_back(fmt::format("{} => {}", file->path.filename().string(), found.back()));
  }
  for (const MissingLibrary& library : order.missing) {
    missing.push_back(library.name);
    answers.lines.push_back(library.name + " => not found");
  }
  answers.json["resolved"] = found;
  answers.json["not_found"] = missing;
}

Answers answers_for(const Arguments& arguments, const std::string& file, const Content& content,
                    const ElfInfo& elf) {
  Answers answers{.json = Json::object({{"file", file}})};
  const auto answer = [&](const std::string& subject, const Json& value,
                          const std::vector<std::string>& lines) {
    if (!arguments.has("--print-" + subject)) return;
    answers.json[subject] = value;
    answers.lines.insert(answers.lines.end(), lines.begin(), lines.end());
  };
  if (arguments.has("--print-interpreter") && elf.interpreter.empty())
    throw Error(file + " has no interpreter: it is a library, or is linked statically");
  answer("interpreter", elf.interpreter, {elf.interpreter});
  answer("soname", elf.soname, split(elf.soname, ""));
  answer("rpath", search_path(elf), {search_path(elf)});
  const std::string stack = elf.executable_stack ? "X" : "-";
  answer("execstack", elf.executable_stack,
         {"execstack: " + (has_stack_header(content, file) ? stack : "?")});
  answer("needed", elf.needed, elf.needed);
  if (arguments.has("--print-resolved")) add_resolved(file, elf, answers);
  return answers;
}

// A new file takes the old one's name, so a failed write and a hard-linked twin both lose nothing.
void write_result(const Content& content, const fs::path& input, const fs::path& destination) {
  const fs::path target = fs::weakly_canonical(destination);
  if (fs::exists(target) && !fs::is_regular_file(target))
    throw Error(destination.string() + " is not a regular file");
  struct stat original{};
  if (stat(input.c_str(), &original) != 0) throw_system_error("cannot read " + input.string());
  OutputFile output(target, 0600);
  output.append(content);
  const int descriptor = output.file().descriptor();
  // Set-id bits are only safe with the owner that they had.
  const bool same_owner =
      target == fs::canonical(input) && fchown(descriptor, original.st_uid, original.st_gid) == 0;
  if (fchmod(descriptor, original.st_mode & (same_owner ? 07777 : 0777)) != 0)
    throw_system_error("cannot write " + target.string());
  output.commit();
}

bool asks_for_an_edit(const Arguments& arguments) {
  return std::ranges::any_of(arguments.given, [](const auto& flag) {
    return !flag.first.starts_with("--print-") && flag.first != "FILE" && flag.first != "--json";
  });
}

ExitCode run_elf(const Arguments& unparsed, Reporter&) {
  const Arguments arguments = parse_words(unparsed.raw);
  Json files = Json::array();
  for (const std::string& file : arguments.values("FILE")) {
    const Content content = Content::of_file(file);
    const ElfInfo elf = read_elf(content, file);
    const Answers answers = answers_for(arguments, file, content, elf);
    files.push_back(answers.json);
    if (!arguments.has("--json"))
      for (const std::string& line : answers.lines) print_result(line);
    if (!asks_for_an_edit(arguments)) continue;
    const Content edited = edit_elf(content, edits_for(arguments, elf), file);
    const bool changed = edited.pieces().size() > 1;  // An untouched file is one piece.
    if (changed || arguments.has("--output"))
      write_result(edited, file, arguments.value("--output").value_or(file));
  }
  if (arguments.has("--json")) print_json({{"files", files}});
  return ExitCode::done;
}

}  // namespace

Command elf_command() {
  return {.summary = "Print or edit an ELF file's RPATH, SONAME and needs, with patchelf's flags",
          .operands = {{"FILE", "A shared library or a program", true}},
          .flags = elf_flags(),
          .run = run_elf,
          .reads_own_words = true};
}

}  // namespace rockpack
