// The folders of an RPATH that move with the file.
#pragma once

#include <string>

#include "base/content.h"

namespace rockpack {

inline bool is_relative_to_origin(const std::string& folder) {
  return folder.starts_with("$ORIGIN") || folder.starts_with("${ORIGIN}");
}

// How `file` names `folder`. Both are relative to one root.
inline std::string origin_relative(const fs::path& folder, const fs::path& file) {
  const fs::path root = "/";
  const fs::path way = (root / folder).lexically_normal().lexically_relative((root / file).parent_path());
  return way == "." ? "$ORIGIN" : "$ORIGIN/" + way.string();
}

}  // namespace rockpack
