// One artifact, installed as its user would have it, in a new temporary folder.
#pragma once

#include <atomic>

#include "base/file.h"
#include "base/process.h"
#include "core/check/simulated_install.h"
#include "core/dist/evidence_files.h"
#include "core/environment/machine.h"
#include "core/rocm/coverage.h"
#include "core/verify/installed_packages.h"
#include "core/verify/virtual_environment.h"

namespace rockpack {

struct Workspace {
  const VerifyContext& context;
  EvidenceFolder evidence;  // Logs go there.
  // A package that has failed is cleared only by calls that are made anew.
  bool reuses_calls = false;
  TemporaryFolder folder = TemporaryFolder();
  fs::path prefix = folder.path() / "prefix";

  InstalledPackages installed;
  std::map<std::string, FileState> states_at_install;  // By install path.
  SystemLibraries host;
  std::unique_ptr<const SimulatedInstall> described;
  std::vector<CoverageRow> coverage;  // Of the package and its siblings.
  Interpreter interpreter;
  LinkedDependencies linked;
  // What the interpreter, the requirements and the package link to on this machine.
  std::vector<fs::path> linked_from_system;
  std::atomic<int> scratch_count = 0;

  // How this job runs things. What it judges them by is in terms().
  const Config& config() const { return context.config; }
  const Terms& terms() const { return described->terms; }
  const Rules& rules() const { return described->rules; }
  const Installation& package() const { return installed.packages.back(); }
  bool is_external(const std::string& library) const {
    return rockpack::is_external(library, host.externals);
  }
  // Null if none suits the package. It runs in the prefix as bin/python.
  const Python* python() const { return interpreter.why_not.empty() ? &interpreter.python.value() : nullptr; }

  // Only the variables on an allow-list are passed on, so that no secret is.
  Variables clean_environment() const;
  std::vector<std::string> launched(const std::vector<std::string>& command) const;
  // A path that is not taken yet, outside the prefix. Any thread may ask.
  fs::path scratch_path(const std::string& name);
  // The copy of one of the probe's libraries, which a launcher's container can see too.
  fs::path preload(const std::string& name) const { return folder.path() / "probe" / name; }
  // Returns its path in the evidence folder.
  std::string keep_log(const fs::path& log) const;
  // With the prefix taken out of paths, since it is gone by the time anyone reads them.
  std::string without_prefix(const std::string& text) const;
};

// These three passes fill in a workspace. The first adds all that the static level needs.
void install_and_describe(Workspace& workspace, Archives& archives, ArtifactId id);
// Adds an interpreter, and the requirements that are installed on this machine.
void make_runnable(Workspace& workspace);
// Adds what the Python environment has, once the load checks have seen the package without it.
void add_for_tests(Workspace& workspace, const Manifest& manifest, bool with_rest_of_dist);

// What the loader would bring in for installed files, worked out without running them.
// The package's programs and libraries that this machine can load.
std::vector<fs::path> dynamic_files(const Installation& package, const Workspace& workspace);

// Whether it came from an archive of the dist, and not from this machine.
bool is_installed(const fs::path& file, const Workspace& workspace);

// The files and all that they need, each once, by the paths at which they are found.
std::vector<fs::path> with_needed(const std::vector<fs::path>& files, const Workspace& workspace);

// The real paths of all that the requirements' own code among `mapped` needs. Their ROCm libraries are there
// to be used by anyone, and count only where that code leads to them.
std::set<fs::path> needed_by_requirements(const std::set<fs::path>& mapped, const Workspace& workspace);

std::vector<fs::path> find_linked_from_system(const Workspace& workspace);

// The installed files that hold kernels and have none for the target, such as a library for another GPU.
std::set<fs::path> files_without_code(const std::string& target, const Workspace& workspace);

// Whether a file of this machine that the package loads, such as an external, needs it and cannot find it.
bool is_lacked_by_system_file(const std::string& library, const Workspace& workspace);

}  // namespace rockpack
