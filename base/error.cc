#include "base/error.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/interrupt.h"

namespace rockpack {
namespace {

bool is_error(const Diagnostic& diagnostic) { return diagnostic.severity == Severity::error; }

std::string first_error(const std::vector<Diagnostic>& diagnostics) {
  const auto found = std::ranges::find_if(diagnostics, is_error);
  return found == diagnostics.end() ? "" : found->message;
}

}  // namespace

ExitCode more_severe(ExitCode one, ExitCode other) {
  for (const ExitCode code :
       {ExitCode::check_failed, ExitCode::usage, ExitCode::failed, ExitCode::not_run, ExitCode::held_back})
    if (one == code || other == code) return code;
  return ExitCode::done;
}

std::string to_text(const Diagnostic& diagnostic) {
  std::string text = (is_error(diagnostic) ? "error: " : "warning: ") + diagnostic.message;
  if (!diagnostic.excerpt.empty()) text += "\n" + diagnostic.excerpt;
  for (const std::string& note : diagnostic.notes) text += "\n  note: " + note;
  if (!diagnostic.help.empty()) text += "\n  help: " + diagnostic.help;
  return text;
}

Error::Error(std::string message, ExitCode code) : Error(Diagnostic{.message = std::move(message)}, code) {}

Error::Error(Diagnostic diagnostic, ExitCode code) : Error(std::vector{std::move(diagnostic)}, code) {}

Error::Error(std::vector<Diagnostic> diagnostics, ExitCode code)
    : std::runtime_error(first_error(diagnostics)), diagnostics_(std::move(diagnostics)), code_(code) {}

void throw_system_error(const std::string& action) {
  const int cause = errno;
  throw Error(action + ": " + std::generic_category().message(cause));
}

bool succeeds(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    throw_if_interrupted();
    return false;
  }
}

void Diagnostics::error(Diagnostic diagnostic) {
  diagnostic.severity = Severity::error;
  all_.push_back(std::move(diagnostic));
}

void Diagnostics::warning(Diagnostic diagnostic) {
  diagnostic.severity = Severity::warning;
  all_.push_back(std::move(diagnostic));
}

bool Diagnostics::has_errors() const { return std::ranges::any_of(all_, is_error); }

void Diagnostics::throw_if_errors(ExitCode code) const {
  if (has_errors()) throw Error(all_, code);
}

}  // namespace rockpack
