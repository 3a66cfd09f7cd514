// Loads many files in few processes, without blaming one for what another did.
//
// All go into one process, because a runtime is slow to start. One that fails there gets a process to itself,
// and one that counts on a parent for a symbol or a library gets that parent loaded first. Whether a real
// parent would be there is for the static checks to say.
#pragma once

#include "core/verify/probe_run.h"

namespace rockpack {

struct LoadFailure {
  ProbeStep step;
  std::string error;
};

// What the dynamic loader's message says is lacking; empty if it is about something else.
std::string missing_symbol(const std::string& error);
std::string missing_library(const std::string& error);

// Likewise for Python's message, with all of the module's dotted name.
std::string missing_module(const std::string& error);
// The absent requirements that could supply the module or the library which the message says is lacking.
std::vector<std::string> absent_behind(const std::string& error, const Workspace& workspace);

class LibraryLoader {
 public:
  // A crash or a hang fails `check`, and ends the loading.
  LibraryLoader(Workspace& workspace, Prober prober, Variables variables, Check& check, Mappings& mappings);

  void load(std::vector<ProbeStep> pending);

  const std::vector<LoadFailure>& failures() const { return failures_; }
  // Those that went well together.
  const std::vector<ProbeStep>& loaded() const { return loaded_; }

 private:
  fs::path provider_for(const std::string& error);
  void warn_unless_a_program_has_libm(const ProbeStep& step, const std::string& error);
  bool imports_through_cycle(const ProbeStep& step, const std::string& error);
  // Returns false if the step should be tried again with the others.
  bool handle_failure(ProbeStep& step, const std::string& error, size_t parents_in_run, bool alone);
  void stop(const std::string& doing, const ProbeRun& run);

  Workspace& workspace_;
  Prober prober_;
  Variables variables_;
  Check& check_;
  Mappings& mappings_;
  std::vector<ProbeStep> parents_;
  std::vector<ProbeStep> loaded_;
  std::vector<LoadFailure> failures_;
  std::map<std::string, fs::path> providers_;  // By symbol or library name. Filled at the first need.
  bool stopped_ = false;
};

// "importing pkg._core", "loading lib/libfoo.so"
std::string describe_step(const ProbeStep& step, const Workspace& workspace);

}  // namespace rockpack
