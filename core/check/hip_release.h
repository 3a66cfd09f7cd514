// Which HIP release a copy of libamdhip64 is.
#pragma once

#include <compare>
#include <optional>

#include "core/check/simulated_install.h"

namespace rockpack {

struct Release {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Release&) const = default;
};

// Of text that begins "6.2" or "6".
std::optional<Release> parse_release(std::string_view text);
std::string to_string(Release release);

struct HipRuntime {
  const Binary* binary = nullptr;
  // Its full file name gives both. Under its SONAME alone, its symbol versions may leave a few releases open.
  Release earliest;
  Release latest;

  // "the bundled libamdhip64.so.5 is HIP 5.2"
  std::string describe() const;
};

// None for any other library.
std::optional<HipRuntime> as_hip_runtime(const Binary& binary, const Rules& rules);
// The one that the package, a sibling or a dependency brings, in that order.
std::optional<HipRuntime> installed_hip_runtime(const SimulatedInstall& install);

}  // namespace rockpack
