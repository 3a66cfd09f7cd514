#include "core/plan/patchelf.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/text.h"
#include "rpath/structure.h"

namespace rockpack {
namespace {

using Words = std::vector<std::string>;

constexpr std::pair oldest_patchelf{0, 19};

fs::path find_patchelf(Reporter& reporter) {
  const std::string help =
      "install patchelf 0.19 or later (conda-forge has it), or take `elf_editor: patchelf` out of the config";
  const std::optional<fs::path> program = find_program("patchelf");
  if (!program)
    throw Error(Diagnostic{.message = "the config asks for patchelf, which is not on PATH", .help = help});
  const std::string answer(trim(run_program({.arguments = {*program, "--version"}}, reporter).output));
  std::pair version{0, 0};
  if (std::sscanf(answer.c_str(), "patchelf %4d.%4d", &version.first, &version.second) != 2 ||
      version < oldest_patchelf)
    throw Error(
        Diagnostic{.message = fmt::format("{} is too old: it calls itself \"{}\"", program->string(), answer),
                   .notes = {"older versions corrupt a file when they make several edits at once"},
                   .help = help});
  return *program;
}

Words name_flags(const ElfInfo& elf, const ElfEdits& edits) {
  Words words;
  const auto needs = [&](const std::string& name) { return std::ranges::count(elf.needed, name) > 0; };
  if (edits.soname && *edits.soname != elf.soname) append(words, {"--set-soname", *edits.soname});
  if (edits.interpreter && *edits.interpreter != elf.interpreter)
    append(words, {"--set-interpreter", *edits.interpreter});
  for (const auto& [from, to] : edits.replace_needed)
    if (from != to && needs(from)) append(words, {"--replace-needed", from, to});
  for (const std::string& name : edits.remove_needed)
    if (needs(name)) append(words, {"--remove-needed", name});
  for (const std::string& name : edits.add_needed)
    if (!needs(name)) append(words, {"--add-needed", name});
  if (edits.executable_stack && *edits.executable_stack != elf.executable_stack)
    append(words, {*edits.executable_stack ? "--set-execstack" : "--clear-execstack"});
  return words;
}

// The flags of each run of patchelf.
std::vector<Words> plan_runs(const ElfInfo& elf, const ElfEdits& edits) {
  std::vector<Words> runs;
  Words words = name_flags(elf, edits);
  const std::string rpath = edits.rpath.value_or("");
  const std::string runpath = edits.runpath.value_or("");
  if ((edits.rpath || edits.runpath) &&
      (rpath != elf.rpath.value_or("") || runpath != elf.runpath.value_or(""))) {
    // Given a file with both an RPATH and a RUNPATH, patchelf would keep both, so a first run removes them.
    if ((elf.rpath && elf.runpath) || (rpath.empty() && runpath.empty())) runs.push_back({"--remove-rpath"});
    if (!rpath.empty()) append(words, {"--force-rpath", "--set-rpath", rpath});
    if (!runpath.empty()) append(words, {"--set-rpath", runpath});
  }
  if (!words.empty()) runs.push_back(std::move(words));
  return runs;
}

}  // namespace

Content edit_with_patchelf(const Content& content, const ElfEdits& edits, const std::string& file,
                           Reporter& reporter) {
  const Content thinned = edit_elf(content,
                                   {.replace_other_needs = edits.replace_other_needs,
                                    .rename_imports = edits.rename_imports,
                                    .ranges = edits.ranges,
                                    .pointers = edits.pointers},
                                   file);
  std::vector<Words> runs = plan_runs(read_elf(thinned, file), edits);
  if (runs.empty()) return thinned;

  static const fs::path patchelf = find_patchelf(reporter);
  const Content edited = edit_on_disk(thinned, [&](const fs::path& copy) {
    for (Words& words : runs) {
      for (const std::string& word : words)
        if (word.starts_with('@'))
          throw Error(
              fmt::format("patchelf cannot write {} into {}: it takes @ to mean a file to read", word, file));
      words.insert(words.begin(), patchelf);
      words.push_back(copy);
      const ProgramResult result = run_program({.arguments = words}, reporter);
      if (!result.succeeded())
        throw Error(
            Diagnostic{.message = fmt::format("patchelf {} while editing {}", describe_ending(result), file),
                       .notes = split(result.errors, "\n")});
    }
  });
  if (const auto fault = new_structure_fault(thinned, edited, file))
    throw Error(Diagnostic{.message = fmt::format("patchelf cannot edit {}: {}", file, *fault),
                           .help = "take `elf_editor: patchelf` out of the config"});
  return edited;
}

}  // namespace rockpack
