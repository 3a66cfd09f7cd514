// Which HIP release a copy of libamdhip64 is.
#pragma once

#include <compare>
#include <optional>

#include "core/check/simulated_install.h"

namespace rockpack {

struct HipRuntime {
  const Binary* binary = nullptr;
  // Its full file name gives both. Under its SONAME alone, its symbol versions may leave a few releases open.
  MajorMinor earliest;
  MajorMinor latest;

  // "the bundled libamdhip64.so.5 is HIP 5.2"
  std::string describe() const;
};

// "6.0" of hip_6.0; empty for a version that is not HIP's.
std::string release_of_symbol_version(const std::string& version);
// None for any other library.
std::optional<HipRuntime> as_hip_runtime(const Binary& binary, const Rules& rules);
// The one that the package, a sibling or a dependency brings, in that order.
std::optional<HipRuntime> installed_hip_runtime(const SimulatedInstall& install);

}  // namespace rockpack
