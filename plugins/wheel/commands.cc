// Programs that lie in site-packages become commands through a script in .data/scripts, whose first line the
// installer points at its own Python. pip does not quote the interpreter's path in that line, so these
// commands do not start from an environment with a space in its path.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/absolute_paths.h"
#include "plugins/builtin_support.h"
#include "plugins/wheel/draft.h"
#include "plugins/wheel/wheel.h"

namespace rockpack::wheel {
namespace {

std::string python_literal(const std::string& text) {
  return "b\"" + replace_all(percent_encode(text, "/+ "), "%", "\\x") + "\"";
}

constexpr std::string_view before_program = "\nPROGRAM = os.fsdecode(b\"";

// Returns a Python script that finds `program` on sys.path and replaces itself with it.
std::string trampoline(const std::string& program) {
  return fmt::format(R"(#!python
import os
import signal
import sys

PROGRAM = os.fsdecode({})

for folder in sys.path:
    path = os.path.join(folder, PROGRAM)
    if os.path.isfile(path):
        # Python ignores these, and the program would inherit that.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execv(path, [path] + sys.argv[1:])
sys.exit("cannot find " + PROGRAM + " in site-packages: reinstall its package")
)",
                     python_literal(program));
}

bool is_command(const Draft& draft, const sdk::File& file) {
  if (folder_of(file.archive_path) != draft.tree + "bin/" || !file.executable) return false;
  const std::string name = file_name(file.archive_path);
  if (draft.payload.options.values.contains("commands")) {
    return matches_any_glob(draft.payload.options.list("commands"), name);
  }
  // These would replace the environment's own.
  return !matches_any_glob(
      {"python", "python[23]*", "pip", "pip[23]*", "activate*", "*.pm", "*.so", "*.so.*"}, name);
}

// A Python script of the prefix must run under the Python that has the prefix's modules.
bool is_python_script(const Draft& draft, const sdk::File& file) {
  const std::string start = draft.host.read(file.content, 0, 512);
  return start.starts_with("#!") &&
         file_name(start.substr(0, start.find('\n'))).find("python") != std::string::npos;
}

}  // namespace

std::string program_started_by(const std::string& script) {
  const size_t at = script.find(before_program);
  if (at == std::string::npos) return "";
  const std::string rest = script.substr(at + before_program.size());
  const std::string program = percent_decode(replace_all(rest.substr(0, rest.find('"')), "\\x", "%"));
  return script == trampoline(program) ? program : "";
}

void add_commands(Draft& draft) {
  const bool has_modules = std::ranges::any_of(
      draft.payload.entries, [](const sdk::Entry& entry) { return as_python_file(entry).has_value(); });
  const std::string moved = scripts_folder(draft);
  std::map<std::string, sdk::Content> scripts;
  for (const sdk::File& file : draft.files) {
    if (file.entry && draft.payload.entries[*file.entry].area == sdk::Area::scripts &&
        file.archive_path.starts_with(moved)) {
      scripts[file.archive_path.substr(moved.size())] = draft.host.bytes(trampoline(file.archive_path));
    } else if (is_command(draft, file)) {
      scripts[file_name(file.archive_path)] = has_modules && is_python_script(draft, file)
                                                  ? with_first_line(draft.host, file.content, "#!python")
                                                  : draft.host.bytes(trampoline(file.archive_path));
    }
  }
  // The prefix has a script in bin/ for each of the project's entry points. The wheel's installer writes
  // those again from entry_points.txt, so they get no script here.
  for (const EntryPoint& point :
       parse_entry_points(installed_text(draft.host, draft.payload, "entry_points.txt")))
    if (point.is_command()) scripts.erase(point.name);
  for (const auto& [name, script] : scripts)
    draft.make(draft.scheme.data + "/scripts/" + name, "", true).content = script;
}

// Rewrites #! lines that name a path on the build machine. A program of the prefix will be on PATH as a
// command, so it is found there. The build's Python is replaced by the environment's.
void relocate_interpreters(Draft& draft) {
  for (sdk::File& file : draft.files) {
    if (!file.entry || !file.executable) continue;
    const sdk::Entry& entry = draft.payload.entries[*file.entry];
    if (entry.elf || (entry.area != sdk::Area::prefix && entry.area != sdk::Area::scripts)) continue;
    const std::string start = draft.host.read(file.content, 0, 1024);
    const std::string program = interpreter_of(start);
    const bool is_python = file_name(program).starts_with("python");
    const auto holds_it = [&](const std::string& prefix) { return program.starts_with(prefix + "/bin/"); };
    if (!program.starts_with('/') || is_system_path(program) ||
        (!is_python && std::ranges::none_of(draft.payload.build_prefixes, holds_it)))
      continue;
    const size_t end = start.find(program) + program.size();
    const bool has_arguments = !trim(start.substr(end, start.find('\n') - end)).empty();
    std::string line = fmt::format("#!/usr/bin/env {}{}", has_arguments ? "-S " : "",
                                   is_python ? "python3" : file_name(program));
    if (is_python && entry.area == sdk::Area::scripts) line = "#!python";
    file.content = draft.host.join(
        {draft.host.bytes(line), draft.host.slice(file.content, end, draft.host.size(file.content) - end)});
  }
}

}  // namespace rockpack::wheel
