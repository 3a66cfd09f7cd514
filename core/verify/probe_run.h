// Runs the probe and reads its report. The probe is the separate program that loads a package's code, so that
// rockpack never does. It runs behind the launcher: by itself, or preloaded into Python or into one of the
// package's programs. runtime/probe/protocol.h describes the files that it reads and writes.
#pragma once

#include "core/model/evidence.h"
#include "core/verify/enclosure.h"

namespace rockpack {

struct ProbeStep {
  // The probe takes the verbs open, lazy, share (with RTLD_GLOBAL), start, exit, hip, cuda, devices, select,
  // dispatch, kernel, code, library, call, list, program, served and restrict: see runtime/probe/steps.cc.
  // Python takes import, resolve, command and script: see data/import_modules.py.
  std::string verb;
  std::string subject;
  fs::path file;  // The extension module that an import loads.

  bool is_pythons() const {
    return verb == "import" || verb == "resolve" || verb == "command" || verb == "script";
  }
};

// A bundle that a file registers with HIP.
struct RegisteredBundle {
  fs::path file;
  uint64_t wrapper = 0;  // The address of its wrapper, as if the file were loaded at 0.
  uint64_t kpack_index = 0;

  auto operator<=>(const RegisteredBundle&) const = default;
};
struct RegisteredNames {
  std::set<std::string> kernels;
  std::set<std::string> variables;
};
using Registrations = std::map<RegisteredBundle, RegisteredNames>;

struct ProbeRun {
  struct Device {
    std::string target;
    std::string name;
  };
  struct Frame {
    fs::path file;
    uint64_t address = 0;
  };
  // An import statement that only the environment of the tests could satisfy: see data/watch_imports.py.
  struct Import {
    fs::path file;
    std::string module;
    int line = 0;
  };

  // One element for each step that came to an end: its error, or nothing if it succeeded.
  std::vector<std::optional<std::string>> errors;
  std::string unstarted;  // Why an enclosure's command could not be run at all.
  bool has_started = false;
  bool ended_well = false;  // Otherwise it died or hung in the next step, or after the last.
  ProgramResult result;
  std::string log;
  std::vector<Frame> crash;  // The last crash of any of its processes, innermost frame first.

  std::set<fs::path> preloaded;       // Mapped before the first step.
  std::set<fs::path> mapped;          // Mapped after the last step.
  std::set<fs::path> opened;          // Opened, other than by the dynamic loader.
  std::set<fs::path> refused;         // Hidden files that it asked for.
  std::set<fs::path> hidden;          // Hidden files that the loader mapped all the same.
  std::string part;                   // The part of a library call that began last.
  std::vector<std::string> left_out;  // Parts that the library has no kernels for.
  std::string unfit;     // Why a step could not be taken, if that says nothing against the package.
  bool altered = false;  // Whether a preload or an override may have changed what the runtime sees.
  bool is_over_stand_in = false;
  std::string runtime_version;
  std::vector<Device> devices;
  // How a step changed the floating-point mode, by its subject.
  std::map<std::string, std::string> float_modes;
  Registrations registered;
  std::vector<Import> undeclared;
};

// The process that takes the steps. For `program`, the first step is `start`, with the program's path.
enum class Prober { probe, python, program };

// Where the probe should be. It may not exist.
fs::path probe_path();
// The path of one of the probe's files. Throws if it does not exist.
fs::path part_of_probe(const std::string& name);

// Throws if the launcher does not start it, which is no fault of the package.
ProbeRun run_probe(Workspace& workspace, Prober prober, const std::vector<ProbeStep>& steps,
                   const Variables& more_variables, Enclosure enclosure = {});
// Writes the steps to `file` in the probe's format, and returns `file`.
fs::path write_steps(const std::vector<ProbeStep>& steps, const fs::path& file);
// Has the preloaded probe report to a new file, which is returned.
fs::path ask_for_report(Enclosure& enclosure, Workspace& workspace);
ProbeRun read_report(const fs::path& report, ProgramResult result);
// Calls `work`, which mostly waits for a probe, with each index below `count`. Across all the threads that
// use this, as many calls are under way as there are cores.
void run_side_by_side(size_t count, const std::function<void(size_t)>& work);
// Asks the probe whether Landlock works here, and returns the text for Evidence::isolation.
std::string find_isolation(Workspace& workspace);

// Adds an error to a check, and makes the first one its summary.
void fail(Check& check, Diagnostic finding, Outcome outcome = Outcome::failed);
std::vector<std::string> last_output(const ProgramResult& result, const Workspace& workspace);
// "<doing> was killed by SIGABRT in libfoo.so, in foo()", with its callers and the last output.
void fail_by_ending(Check& check, const std::string& doing, const ProbeRun& run, const Workspace& workspace);
// Notes for a failure, if the process asked for files that were out of its reach.
std::vector<std::string> refusals_in(const ProbeRun& run);
// Marks a check as not run. It has no effect unless the check has passed so far.
void skip(Check& check, const std::string& reason);

// The files that the probes had mapped. That is the only way to see a library that is opened by name.
struct Mappings {
  std::set<fs::path> files;
  std::set<fs::path> preloaded;  // The launcher's, and so no fault of the package.

  void add(const ProbeRun& run);
};

Check check_mappings(const Workspace& workspace, const Mappings& mappings, Level level);
// Makes the same check on one run, and adds its errors to another check.
void fail_for_mappings(Check& check, const ProbeRun& run, const Workspace& workspace);

}  // namespace rockpack
