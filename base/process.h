// Runs other programs. A command is always a list of arguments, and never passes through a shell.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/content.h"
#include "base/reporter.h"

namespace rockpack {

using Variables = std::map<std::string, std::string>;

// Empty if it is not set.
std::string environment_variable(const std::string& name);
Variables current_environment();

// Looks on PATH unless `name` has a slash.
std::optional<fs::path> find_program(const std::string& name);

struct Program {
  std::vector<std::string> arguments;
  std::optional<Variables> environment;  // By default it inherits rockpack's.
  fs::path folder;                       // Its working folder. By default rockpack's.
  std::optional<std::chrono::milliseconds> timeout;
  fs::path log;  // If set, all of stdout and stderr is also written to this file.
  // --verbose shows only this many of the arguments, since the rest may be a secret or a long script.
  size_t shown_arguments = SIZE_MAX;
};

struct ProgramResult {
  int exit_status = 0;
  int signal = 0;  // The one that ended it, or 0.
  bool timed_out = false;
  std::string output;  // The last megabyte of stdout.
  std::string errors;  // Likewise of stderr.

  bool succeeded() const { return exit_status == 0 && signal == 0 && !timed_out; }
};

// Runs a program and captures its output. No descendant is left running afterwards, whether the program ends,
// times out or rockpack is interrupted. Throws if the program cannot be started.
ProgramResult run_program(const Program& program, Reporter& reporter);

// Runs a program on rockpack's own terminal, and forwards to it the signals that rockpack receives. It waits
// only for that program, not for its descendants. The timeout, the log and the folder are not used.
ProgramResult run_attached(const Program& program);

// Shells and container clients report a program that a signal ended as exiting with this plus the signal.
inline constexpr int signal_status = 128;

// "SIGABRT", or "signal 40" for one with no name.
std::string signal_name(int signal);
// "exited with status 2", "was killed by SIGABRT", "timed out"
std::string describe_ending(const ProgramResult& result);

}  // namespace rockpack
