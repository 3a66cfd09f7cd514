// How failure is reported. I/O faults and corrupt input throw at once; a user's mistakes are collected, so
// that one run reports all those of a phase.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace rockpack {

enum class ExitCode { done = 0, failed = 1, usage = 2, check_failed = 3, not_run = 4, held_back = 5 };

// Of two exit codes, the one that a CI job should end with.
ExitCode more_severe(ExitCode one, ExitCode other);

enum class Severity { error, warning };

struct Diagnostic {
  std::string message;  // What is wrong, and where.
  std::vector<std::string> notes;
  std::string help;     // How to fix it.
  std::string excerpt;  // For a text file: its name, the line and a caret.
  Severity severity = Severity::error;
};

// The lines that a user reads, without colour or a final newline.
std::string to_text(const Diagnostic& diagnostic);

class Error : public std::runtime_error {
 public:
  explicit Error(std::string message, ExitCode code = ExitCode::failed);
  explicit Error(Diagnostic diagnostic, ExitCode code = ExitCode::failed);
  Error(std::vector<Diagnostic> diagnostics, ExitCode code);

  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  ExitCode code() const { return code_; }

 private:
  std::vector<Diagnostic> diagnostics_;
  ExitCode code_;
};

// Throws "<action>: <the text of errno>".
[[noreturn]] void throw_system_error(const std::string& action);

// Runs `action`, and returns false if it throws an Error. An interrupt is not swallowed but thrown again.
bool succeeds(const std::function<void()>& action);

// Collects the errors and warnings of one phase, so that the user sees all of them at once.
class Diagnostics {
 public:
  void error(Diagnostic diagnostic);
  void warning(Diagnostic diagnostic);

  bool has_errors() const;
  const std::vector<Diagnostic>& all() const { return all_; }
  // Ends a phase: throws everything collected if any of it is an error.
  void throw_if_errors(ExitCode code) const;

 private:
  std::vector<Diagnostic> all_;
};

}  // namespace rockpack
