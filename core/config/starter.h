#pragma once

#include <string>

#include "base/content.h"

namespace rockpack {

struct StarterConfig {
  std::string text;
  bool found_inputs = false;  // Otherwise its paths are guesses.
};

// A first config for the wheels or the install prefix in `folder`.
StarterConfig starter_config(const fs::path& folder, const std::vector<std::string>& formats);

}  // namespace rockpack
