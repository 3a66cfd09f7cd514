// Decides whose fault it is that a library, an import or a program did not load. If it is this machine's, the
// check counts as not run.
#pragma once

#include "core/verify/loadable.h"

namespace rockpack {

struct LoadFailure {
  ProbeStep step;
  std::string error;
  std::vector<std::string> notes;
};

// What the dynamic loader's message says is lacking; empty if it is about something else.
std::string missing_symbol(const std::string& error);
std::string missing_library(const std::string& error);
// The same for Python's message. The result is the module's full dotted name.
std::string missing_module(const std::string& error);
// Whether what is lacking is libpython or one of its symbols.
bool wants_python(const std::string& error);

// The absent requirements that could supply the module or the library which the message says is lacking.
std::vector<std::string> absent_behind(const std::string& error, const Workspace& workspace);
// Whether one of the package's extras requires the project that has this module. The project is recognized by
// its name or, if it is installed here, by its files.
bool is_for_an_extra(const std::string& module, const Workspace& workspace);

// Whether the error says that a module, a library, a symbol or a file is missing. Such an error cannot be due
// to a kernel's result, so the stand-in is no excuse for it.
bool is_about_something_absent(const std::string& error);

// What this machine lacks for the step, or "" if the failure is the package's.
std::string what_machine_lacks(const LoadFailure& failure, const Workspace& workspace);

// Fails the check, or skips it, or adds to its summary what was left out.
void judge_failures(const std::vector<LoadFailure>& failures, const Workspace& workspace, Check& check);

}  // namespace rockpack
