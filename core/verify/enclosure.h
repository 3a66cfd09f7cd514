// An enclosure is the set of files and variables that a probe or a test is given. It hides this machine's
// ROCm, the build folders and the home folder, so that a package which relies on them fails here as it would
// for a user. Its variables can also put the process over the stand-in GPU. It is meant to find mistakes, and
// is no sandbox for hostile code.
//
// rockpack writes the enclosure to a file, which runtime/probe/protocol.h describes. The probe reads that and
// applies it after the launcher has run, so it also works inside a launcher's container.
#pragma once

#include "core/verify/workspace.h"

namespace rockpack {

// The files that a process may read. The longest of these paths that contains a file decides, and `allowed`
// wins a tie. If `allowed` is empty, nothing is hidden.
struct Reach {
  std::set<fs::path> allowed;
  std::set<fs::path> hidden;
  std::set<fs::path> scratch;  // Folders in which new files can be made and read.

  bool hides(const fs::path& real_path) const;
};

struct Enclosure {
  Reach reach;
  Variables variables;         // They override the launcher's. An empty value unsets a variable.
  bool notes_kernels = false;  // Whether the package's libraries report what they register with HIP.

  bool is_empty() const { return reach.allowed.empty() && variables.empty() && !notes_kernels; }
};

// The real paths of the files and folders that the launcher's command line names, which have to stay in
// reach. There are none at the dispatch level, where the stand-in takes the place of an emulator.
std::set<fs::path> paths_of_launcher(const Config& config, Level level);

// For library calls: the package, its dependencies and externals, and the system's folders without their
// ROCm. `hip` is the runtime in use. If it is the system's, it counts as an external.
Reach reach_of_calls(const Workspace& workspace, const fs::path& hip, Level level);
// For the package's imports and programs: the same, and Python.
Reach reach_of_user(const Workspace& workspace, Level level);
// For a test: the same, and Python's environment, the programs on PATH, the paths that the test names, and
// the config's folder. In that folder, the build folders and the package's Python sources are hidden.
Reach reach_of_test(const Workspace& workspace, const TestConfig& test);

// Throws if the folder's path has a colon. That separates the items of LD_PRELOAD, so no library could be
// preloaded from there.
void require_no_colon(const fs::path& folder);

// Makes an empty folder to use as HOME. ROCm's libraries cache compiled kernels there, and the cache of an
// earlier run would hide the fact that headers are missing.
fs::path new_home(Workspace& workspace);

// The arguments to put between the launcher and a command, so that the command runs in the enclosure with the
// probe preloaded.
std::vector<std::string> words_to_enter(const Enclosure& enclosure, Workspace& workspace);

}  // namespace rockpack
