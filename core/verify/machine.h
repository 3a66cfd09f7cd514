// What this machine can verify, and how a fault of its own is told from one of the package.
#pragma once

#include "core/config/config.h"
#include "core/environment/environment.h"
#include "core/verify/workspace.h"

namespace rockpack {

// Why a package that is installed below the folder could not run, whatever it is; or "".
std::string why_machine_is_unfit(const fs::path& folder);

// What this machine lacks according to one of rockpack's own errors, or "".
std::string shortage_named_in(const std::string& text);

Check machine_check(Level level, const std::string& fault);

// Turns each failure into "not run" if this machine is unfit now, so the checks must have only just run.
std::vector<Check> excuse_machine_faults(std::vector<Check> checks, const Workspace& workspace);

// What this machine can verify, and why not more.
struct Capability {
  std::string name;  // static, load, imports, dispatch, gpu, slurm
  bool available = false;
  std::string detail;  // With what, or why not and how to fix that.
};

std::vector<Capability> find_capabilities(const Config& config, Environment& environment);

}  // namespace rockpack
