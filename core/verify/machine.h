// What this machine can verify, and how to tell a fault of the machine from one of the package. A fault of
// the machine, such as a full disk, counts as "not run", and never against a package.
#pragma once

#include "core/config/config.h"
#include "core/environment/environment.h"
#include "core/verify/workspace.h"

namespace rockpack {

// Why no package could run if it were installed below this folder, or "".
std::string why_machine_is_unfit(const fs::path& folder);

// If one of rockpack's own error messages shows that the machine has run out of disk space or descriptors,
// says so. Otherwise "".
std::string shortage_named_in(const std::string& text);

Check machine_check(Level level, const std::string& fault);

// Turns each failure into "not run" if the machine is at fault. It looks at the machine's present state, so
// it has to be called right after the checks have run.
std::vector<Check> excuse_machine_faults(std::vector<Check> checks, const Workspace& workspace);

// What this machine can verify, and why not more.
struct Capability {
  std::string name;  // static, load, imports, dispatch, gpu, slurm
  bool available = false;
  std::string detail;  // With what, or why not and how to fix that.
};

std::vector<Capability> find_capabilities(const Config& config, Environment& environment);

}  // namespace rockpack
