// What a probe or a test runs in when it is to see less of this machine, or the stand-in GPU. The probe
// enters it behind the launcher, from a file that runtime/probe/protocol.h describes.
#pragma once

#include "core/verify/workspace.h"

namespace rockpack {

// The longest of these paths that a file lies in decides, and `allowed` wins a tie. With none allowed, all
// is.
struct Reach {
  std::set<fs::path> allowed;
  std::set<fs::path> hidden;
  std::set<fs::path> scratch;  // Folders in which new files can be made and read.

  bool hides(const fs::path& real_path) const;
};

struct Enclosure {
  Reach reach;
  Variables variables;         // They replace the launcher's, and an empty value takes one away.
  bool notes_kernels = false;  // Whether the package's libraries report what they register with HIP.

  bool is_empty() const { return reach.allowed.empty() && variables.empty() && !notes_kernels; }
};

// The real paths of the files and folders that the launcher's words name. None at the dispatch level, where
// the stand-in takes an emulator's place.
std::set<fs::path> paths_of_launcher(const Config& config, Level level);

// The package, its dependencies and externals, and the system without its ROCm. `hip` is the runtime in use,
// which counts as an external if it is the host's.
Reach reach_of_calls(const Workspace& workspace, const fs::path& hip, Level level);
// Also Python, for the package's imports and programs.
Reach reach_of_user(const Workspace& workspace, Level level);
// Also the test's folder without the build's, what the test names, Python's environment and the programs on
// PATH.
Reach reach_of_test(const Workspace& workspace, const TestConfig& test);

// LD_PRELOAD is a list, so no library can be preloaded from such a folder.
void require_no_colon(const fs::path& folder);

// An empty folder within reach. The libraries keep compiled kernels in the home folder, where an earlier
// run's would hide missing headers.
fs::path new_home(Workspace& workspace);

// The words to put between the launcher and a command, which then has the probe preloaded.
std::vector<std::string> words_to_enter(const Enclosure& enclosure, Workspace& workspace);

}  // namespace rockpack
