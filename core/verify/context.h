#pragma once

#include "core/config/config.h"
#include "core/environment/environment.h"
#include "core/host/format.h"

namespace rockpack {

// What every level works with. The config has the flags applied already: level, timeout, launcher and Python.
struct VerifyContext {
  const Config& config;
  const Formats& formats;
  Environment& environment;
  Reporter& reporter;
};

}  // namespace rockpack
