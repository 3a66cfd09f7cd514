// Finds everything in a package that a user's process can start from: its libraries, its imports and its
// programs.
#pragma once

#include "core/verify/probe_run.h"

namespace rockpack {

// The steps that share one process.
using Start = std::vector<ProbeStep>;

struct Loadable {
  Start libraries;  // Those that nothing in the package needs come first.
  // One start for each top-level package or module. It imports that first, and then its entry points and
  // extension modules.
  std::vector<Start> imports;
  std::vector<Start> programs;
  bool has_extension_modules = false;
  // The modules that have no file for this Python, each with the path of a file that it has for another.
  std::map<std::string, std::string> unimportable;
  std::string foreign_architecture;
  // Plugins that are skipped, since they need a library that no package has.
  std::vector<std::string> optional;
  std::vector<std::string> waived;        // Each with its reason.
  std::vector<std::string> waived_names;  // The file names and module names of what is waived.
};

Loadable find_loadable(const Workspace& workspace);

// "pkg._core"; empty for a file that Python does not import by name.
std::string module_name(const PackageFile& file, const Workspace& workspace);

// The steps without those that would load a library with no code for this target. HIP 5 aborts on such a
// library, although the package may never load it on that GPU.
Start steps_for(const std::string& target, Start steps, const Workspace& workspace);

// "importing pkg._core", "loading lib/libfoo.so"
std::string describe_step(const ProbeStep& step, const Workspace& workspace);

}  // namespace rockpack
