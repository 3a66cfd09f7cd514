// What a wheel asks of the machine that it is installed on, as it is and once it is repaired.
#pragma once

#include <set>

#include "core/config/config.h"
#include "formats/manylinux.h"

namespace rockpack {

struct WheelAudit {
  std::string tag;  // The lowest that is true of it as it is. Empty if it has no native code.
  PlatformNeeds repaired;
  // The libraries that it neither holds nor finds on every host. The path is empty for one that is not found.
  std::map<std::string, fs::path> libraries;
  std::map<std::string, std::set<std::string>> versions;  // Of symbols, by the host's library.
};

WheelAudit audit_wheel(const fs::path& wheel, const Config& config, bool checks_isa);

}  // namespace rockpack
