// What this machine can verify, and why not more.
#pragma once

#include "core/config/config.h"

namespace rockpack {

struct Ability {
  std::string name;  // static, load, imports, gpu, slurm
  bool available = false;
  std::string detail;  // With what, or why not and what mends it.
};

std::vector<Ability> find_abilities(const Config& config);

}  // namespace rockpack
