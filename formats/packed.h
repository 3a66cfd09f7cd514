// What the archive writers give back. Digests are raw.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/content.h"

namespace rockpack {

// Takes a stream's bytes in order, one call at a time, though not always on the same thread.
using ByteSink = std::function<void(std::string_view)>;

struct ArchiveDigests {
  std::string sha256;
  std::string md5;  // Empty unless it was asked for.
};

}  // namespace rockpack
