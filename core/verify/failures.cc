// Turns a crash, a timeout or an exit status into a finding, with the place of the crash and the last output.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/libraries.h"
#include "core/verify/probe_run.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

constexpr size_t shown_lines = 12;
constexpr size_t shown_width = 400;
constexpr size_t shown_frames = 6;
constexpr size_t shown_files = 8;

// The stack of a crash passes through these files, but they are seldom its cause, so their frames are not
// shown.
const std::vector<std::string> passed_through = {"libc.so*",  "libc-2.*",      "libpthread*",
                                                 "ld-*",      "libstdc++*",    "libc++*",
                                                 "libgcc_s*", "librockpack-*", "rockpack-probe"};

std::vector<std::string> last_lines(const std::string& output) {
  std::vector<std::string> lines = split(output, "\r\n");
  if (lines.size() > shown_lines) lines.erase(lines.begin(), lines.end() - shown_lines);
  for (std::string& line : lines) line = "| " + line.substr(0, shown_width);
  return lines;
}

// "libfoo.so, in foo(int)", from the innermost frame on.
std::vector<std::string> places_of(const std::vector<ProbeRun::Frame>& crash) {
  std::vector<std::string> places;
  for (const auto& [file, address] : crash) {
    const std::string name = unhashed_name(file.filename());
    if (name.empty() || matches_any_glob(passed_through, name)) continue;
    // The interpreter's frames say nothing of the package.
    if (places.size() == shown_frames ||
        (!places.empty() && matches_any_glob({"python*", "libpython*"}, name)))
      break;
    std::string function;
    succeeds([&] { function = demangle(function_at(Content::of_file(file), address, file)); });
    places.push_back(function.empty() ? fmt::format("{}, at {:#x}", name, address)
                                      : fmt::format("{}, in {}", name, function.substr(0, shown_width)));
  }
  return places;
}

}  // namespace

void fail(Check& check, Diagnostic finding, Outcome outcome) {
  if (check.outcome == Outcome::passed || check.outcome == Outcome::not_run) {
    check.outcome = outcome;
    check.summary = finding.message.substr(0, finding.message.find('\n'));
  }
  check.findings.push_back(std::move(finding));
}

std::vector<std::string> last_output(const ProgramResult& result, const Workspace& workspace) {
  std::vector<std::string> lines = last_lines(workspace.without_prefix(result.output));
  append(lines, last_lines(workspace.without_prefix(result.errors)));
  return lines;
}

std::vector<std::string> refusals_in(const ProbeRun& run) {
  if (run.refused.empty()) return {};
  return {"it asked for what a user's machine may lack, and so was hidden from it: " +
          join(first_few({run.refused.begin(), run.refused.end()}, shown_files), ", ")};
}

void fail_by_ending(Check& check, const std::string& doing, const ProbeRun& run, const Workspace& workspace) {
  const ProgramResult& result = run.result;
  Diagnostic finding{.message = doing + " " + describe_ending(result)};
  const int childs_signal = result.exit_status - signal_status;
  const bool child_was_killed = !result.timed_out && childs_signal > 0 && childs_signal < SIGRTMIN;
  if (child_was_killed) finding.message += ", as when a child " + describe_ending({.signal = childs_signal});
  if (const std::vector<std::string> places = places_of(run.crash);
      !places.empty() && !result.timed_out && (result.signal != 0 || child_was_killed)) {
    finding.message += " in " + places.front();
    for (size_t i = 1; i < places.size(); ++i) finding.notes.push_back("called from " + places[i]);
  }
  append(finding.notes, last_output(result, workspace));
  append(finding.notes, refusals_in(run));
  if (result.timed_out) finding.help = "if it is only slow, give it a longer timeout";
  fail(check, std::move(finding), result.timed_out ? Outcome::timed_out : Outcome::failed);
}

void skip(Check& check, const std::string& reason) {
  if (check.outcome != Outcome::passed) return;
  check.outcome = Outcome::not_run;
  check.summary = reason;
}

}  // namespace rockpack
