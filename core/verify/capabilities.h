// What this machine can verify, and why not more.
#pragma once

#include "core/config/config.h"
#include "core/environment/environment.h"

namespace rockpack {

struct Capability {
  std::string name;  // static, load, imports, dispatch, gpu, slurm
  bool available = false;
  std::string detail;  // With what, or why not and how to fix that.
};

std::vector<Capability> find_capabilities(const Config& config, Environment& environment);

}  // namespace rockpack
