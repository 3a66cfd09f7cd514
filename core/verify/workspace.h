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
  // Whether library calls may be taken from the cache. A package in broken/ has to pass them anew.
  bool reuses_calls = false;
  TemporaryFolder folder = TemporaryFolder();
  fs::path prefix = folder.path() / "prefix";

  InstalledPackages installed;
  std::map<std::string, FileState> states_at_install;  // By install path.
  SystemLibraries system;
  std::unique_ptr<const SimulatedInstall> described;
  std::vector<CoverageRow> coverage;  // Of the package and its siblings.
  Interpreter interpreter;
  LinkedDependencies linked;
  // The system's libraries that the interpreter, the requirements and the package link to.
  std::vector<fs::path> linked_from_system;
  std::atomic<int> scratch_count = 0;

  // The config says how this job runs things. The waivers and rules by which it judges them are in terms(),
  // which come from the package's record if it has any.
  const Config& config() const { return context.config; }
  const Terms& terms() const { return described->terms; }
  const Rules& rules() const { return described->rules; }
  const Installation& package() const { return installed.packages.back(); }
  bool is_external(const std::string& library) const {
    return rockpack::is_external(library, system.externals);
  }
  // Null if none suits the package. It runs in the prefix as bin/python.
  const Python* python() const { return interpreter.why_not.empty() ? &interpreter.python.value() : nullptr; }

  // The environment for probes and tests. Of the user's variables, only those on an allow-list or in
  // `verify.pass_env` are passed on, so that no secret reaches the package's code.
  Variables clean_environment() const;
  // The command with the launcher in front, if there is one.
  std::vector<std::string> launched(const std::vector<std::string>& command) const;
  // A path that is not taken yet, outside the prefix. Any thread may ask.
  fs::path scratch_path(const std::string& name);
  // The copy of one of the probe's libraries, which a launcher's container can see too.
  fs::path preload(const std::string& name) const { return folder.path() / "probe" / name; }
  // Stores a log in the evidence folder, and returns its path there.
  std::string keep_log(const fs::path& log) const;
  // With the prefix taken out of paths, since it is gone by the time anyone reads them.
  std::string without_prefix(const std::string& text) const;
};

// These three passes fill in a workspace. The first adds all that the static level needs.
void install_and_describe(Workspace& workspace, Archives& archives, ArtifactId id);
// Adds an interpreter, and the requirements that are installed on this machine.
void make_runnable(Workspace& workspace);
// Makes the rest of the Python environment available to tests. That comes last, so that the load checks see
// the package without it.
void add_for_tests(Workspace& workspace, const Manifest& manifest, bool with_rest_of_dist);

// The package's programs and libraries that this machine can load.
std::vector<fs::path> dynamic_files(const Installation& package, const Workspace& workspace);

// Whether the file came from an archive of the dist, and not from this machine.
bool is_installed(const fs::path& file, const Workspace& workspace);

// The files and all that they need, each once, by the paths at which they are found.
std::vector<fs::path> with_needed(const std::vector<fs::path>& files, const Workspace& workspace);

// The real paths of everything that the requirements' files among `mapped` link to. A requirement's ROCm
// libraries are no starting points, since they are there for anyone to use. They count only if its other code
// needs them.
std::set<fs::path> needed_by_requirements(const std::set<fs::path>& mapped, const Workspace& workspace);

std::vector<fs::path> find_linked_from_system(const Workspace& workspace);

// The installed files that hold kernels and have none for the target, such as a library for another GPU.
std::set<fs::path> files_without_code(const std::string& target, const Workspace& workspace);

// Whether the library is missing for one of the system's files that the package loads, such as an external.
bool is_lacked_by_system_file(const std::string& library, const Workspace& workspace);

}  // namespace rockpack
