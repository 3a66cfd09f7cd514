// RPATH entries that begin with $ORIGIN, and so keep working when a package is moved.
#pragma once

#include <string>

#include "base/content.h"

namespace rockpack {

inline bool is_relative_to_origin(const std::string& folder) {
  return folder.starts_with("$ORIGIN") || folder.starts_with("${ORIGIN}");
}

// The RPATH entry by which `file` finds `folder`. Both paths are relative to the same root.
inline std::string origin_relative(const fs::path& folder, const fs::path& file) {
  const fs::path root = "/";
  const fs::path way = (root / folder).lexically_normal().lexically_relative((root / file).parent_path());
  return way == "." ? "$ORIGIN" : "$ORIGIN/" + way.string();
}

}  // namespace rockpack
