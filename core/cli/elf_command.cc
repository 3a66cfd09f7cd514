// `rockpack elf`, which takes patchelf's command line. When a command both prints and edits, it prints the
// file as it was before the edits.
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/own_version.h"
#include "base/text.h"
#include "core/cli/console.h"
#include "core/cli/elf_flags.h"
#include "formats/json.h"
#include "rpath/edit.h"
#include "rpath/resolver.h"
#include "rpath/structure.h"

namespace rockpack {
namespace {

// The answers to the --print flags for one file, in patchelf's order.
struct Answers {
  std::vector<std::string> lines;
  Json json;
};

void add_resolved(const fs::path& path, Answers& answers) {
  const LoadOrder order = load_order_here(path);
  std::vector<std::string> found;
  std::vector<std::string> missing;
  for (const auto& file : std::span(order.files).subspan(1)) {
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
    append(answers.lines, lines);
  };
  if (arguments.has("--print-interpreter") && elf.interpreter.empty())
    throw Error(file + " has no interpreter: it is a library, or is linked statically");
  answer("interpreter", elf.interpreter, {elf.interpreter});
  answer("os-abi", os_abi_name(elf.os_abi), {os_abi_name(elf.os_abi)});
  answer("soname", elf.soname, split(elf.soname, ""));
  answer("rpath", elf.search_path(), {elf.search_path()});
  const std::string stack = elf.executable_stack ? "X" : "-";
  answer("execstack", elf.executable_stack,
         {"execstack: " + (has_stack_header(content, file) ? stack : "?")});
  answer("needed", elf.needed, elf.needed);
  if (arguments.has("--print-resolved")) add_resolved(file, answers);
  return answers;
}

// Writes a new file and renames it over the old one. A failed write therefore leaves the original whole, and
// other hard links to the original do not change.
void write_result(const Content& content, const fs::path& input, const fs::path& destination) {
  const fs::path target = fs::weakly_canonical(destination);
  // Scripts give --output /dev/null to learn whether an edit can be made.
  if (target == "/dev/null") return;
  if (fs::exists(target) && !fs::is_regular_file(target))
    throw Error(destination.string() + " is not a regular file");
  struct stat original{};
  if (stat(input.c_str(), &original) != 0) throw_system_error("cannot read " + input.string());
  OutputFile output(target, 0600);
  output.append(content);
  const int descriptor = output.file().descriptor();
  // The setuid and setgid bits are kept only if the owner is kept too, since they would grant another's
  // rights.
  const bool same_owner =
      target == fs::canonical(input) && fchown(descriptor, original.st_uid, original.st_gid) == 0;
  if (fchmod(descriptor, original.st_mode & (same_owner ? 07777 : 0777)) != 0)
    throw_system_error("cannot write " + target.string());
  output.commit();
}

bool asks_for_an_edit(const Arguments& arguments) {
  return std::ranges::any_of(arguments.given, [](const auto& flag) {
    return !matches_any_glob({"--print-*", "FILE", "--json", "--page-size", "--no-sort", "--no-clobber-*"},
                             flag.first);
  });
}

ExitCode run_elf(const Arguments& unparsed, Reporter& reporter) {
  const Arguments arguments = parse_elf_words(unparsed.raw);
  if (arguments.has("--version")) {
    print_result(fmt::format("rockpack {}", rockpack_version()));
    return ExitCode::done;
  }
  Json files = Json::array();
  for (const std::string& file : arguments.values("FILE")) {
    const Content content = Content::of_file(file);
    const ElfInfo elf = read_elf(content, file);
    const Answers answers = answers_for(arguments, file, content, elf);
    files.push_back(answers.json);
    if (!arguments.has("--json"))
      for (const std::string& line : answers.lines) print_result(line);
    if (!asks_for_an_edit(arguments)) continue;
    const Content edited = edit_elf(content, elf_edits_for(arguments, elf), file);
    const bool changed = edited.pieces().size() > 1;  // An untouched file is one piece.
    reporter.detail(changed
                        ? fmt::format("{}: edited, from {} to {} bytes", file, content.size(), edited.size())
                        : file + ": nothing to change");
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
