// Works out which HIP release a copy of libamdhip64 is.
#pragma once

#include <compare>
#include <optional>

#include "core/check/simulated_install.h"

namespace rockpack {

struct HipRuntime {
  const Binary* binary = nullptr;
  // The range of releases that it may be. A full file name, such as libamdhip64.so.6.3.42134, gives the exact
  // release. A wheel keeps only the SONAME, so there it is told from the symbol versions, which some releases
  // share: 6.2 looks like 6.3. A check should fail only if it would for every release in the range.
  MajorMinor earliest;
  MajorMinor latest;

  // "the bundled libamdhip64.so.5 is HIP 5.2"
  std::string describe() const;
};

// "6.0" of hip_6.0; empty for a version that is not HIP's.
std::string release_of_symbol_version(const std::string& version);
// Returns nothing if the binary is not a HIP runtime.
std::optional<HipRuntime> as_hip_runtime(const Binary& binary, const Rules& rules);
// The HIP runtime that the package, a sibling or a dependency brings. If there are several, it is the one
// with the highest major version, and among those the first in that order.
std::optional<HipRuntime> installed_hip_runtime(const SimulatedInstall& install);

}  // namespace rockpack
