// Finds the command that the first words name, runs it, and turns its ending into an exit status.
#include "core/cli/dispatch.h"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "base/interrupt.h"
#include "base/own_version.h"
#include "base/secrets.h"
#include "base/text.h"
#include "core/cli/command.h"
#include "core/cli/console.h"
#include "core/cli/help.h"
#include "formats/json.h"

namespace rockpack {
namespace {

using Words = std::vector<std::string>;

// If the first word names a group of commands, returns it with a space after it, as in "plugin ". Otherwise
// returns "".
std::string group_prefix(const Words& words) {
  for (const ListedCommand& listed : command_list()) {
    if (!words.empty() && listed.name.starts_with(words[0] + " ")) return words[0] + " ";
  }
  return "";
}

const ListedCommand& find_command(const std::string& name) {
  Words known = {"--help", "--version"};
  for (const ListedCommand& listed : command_list()) {
    if (listed.name == name) return listed;
    known.push_back(listed.name);
  }
  const std::string nearest = nearest_spelling(name, known);
  throw wrong_usage(fmt::format("'{}' is not a rockpack command", name),
                    nearest.empty() ? "`rockpack --help` lists the commands"
                                    : fmt::format("did you mean `rockpack {}`?", nearest));
}

ExitCode dispatch(Words words) {
  ConsoleReporter reporter;
  for (; !words.empty() && is_verbose_flag(words[0]); words.erase(words.begin())) reporter.show_details();
  if (!words.empty() && (words[0] == "--version" || words[0] == "-V")) {
    print_result(fmt::format("rockpack {}", rockpack_version()));
    return ExitCode::done;
  }
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }

  const std::string prefix = group_prefix(words);
  if (!prefix.empty()) words.erase(words.begin());
  if (words.empty()) {
    print_progress(overview_help(prefix));
    return ExitCode::usage;
  }
  if (is_help_flag(words[0])) {
    print_result(overview_help(prefix));
    return ExitCode::done;
  }

  const ListedCommand& listed = find_command(prefix + words[0]);
  const Command command = listed.describe();
  const Arguments arguments = parse_arguments(listed.name, command, {words.begin() + 1, words.end()});
  if (arguments.has("--help")) {
    print_result(command_help(listed.name, command, arguments));
    return ExitCode::done;
  }
  if (arguments.has("--verbose")) reporter.show_details();
  const PassTimer timer(reporter, listed.name);
  const ExitCode code = command.run(arguments, reporter);
  if (rusage usage{}; getrusage(RUSAGE_SELF, &usage) == 0)
    reporter.detail("rockpack's own peak memory was " + format_size(usage.ru_maxrss * uint64_t{1024}));
  return code;
}

// Prints the error on stderr and, with `as_json`, also on stdout unless a document is already there.
void report_error(const Error& error, bool as_json) {
  print_diagnostics(error.diagnostics());
  if (!as_json || has_printed_json() || std::ferror(stdout)) return;
  Json report = {
      {"exit_code", static_cast<int>(error.code())}, {"errors", Json::array()}, {"warnings", Json::array()}};
  for (const Diagnostic& diagnostic : error.diagnostics()) {
    report[diagnostic.severity == Severity::error ? "errors" : "warnings"].push_back(
        {{"message", diagnostic.message},
         {"notes", diagnostic.notes},
         {"help", diagnostic.help},
         {"excerpt", diagnostic.excerpt}});
  }
  print_json(report);
}

ExitCode fail(const Error& error, const Words& words) {
  try {
    report_error(error, std::ranges::count(words, "--json") > 0);
  } catch (const Error& unwritable) {
    print_diagnostics(unwritable.diagnostics());
  }
  return error.code();
}

ExitCode run(const Words& words) {
  try {
    const ExitCode code = dispatch(words);
    flush_results();
    return code;
  } catch (const Error& error) {
    return fail(error, words);
  } catch (const std::bad_alloc&) {
    return fail(Error("out of memory"), words);
  } catch (const std::exception& error) {
    return fail(Error(error.what()), words);
  }
}

}  // namespace

int run_command_line(const Words& words) {
  // By default, malloc keeps ever larger blocks once it has seen one freed. Each thread would then hold on to
  // the windows of the compressors that it has used.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
  take_known_secrets();
  catch_interrupts();
  const ExitCode code = run(words);
  // After an interrupt, end by that same signal. A calling shell stops its own script only if the child died
  // of the signal, and not if it exited with a code.
  if (const int signal = pending_interrupt()) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  return static_cast<int>(code);
}

}  // namespace rockpack
