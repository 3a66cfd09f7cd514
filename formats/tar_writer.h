#pragma once

#include <vector>

#include "formats/packed.h"
#include "formats/write_settings.h"

namespace rockpack {

struct TarEntry {
  enum class Kind { file, symlink, folder };

  std::string path;
  Kind kind = Kind::file;
  Content content;
  std::string link_target;
  bool executable = false;
};

// Writes one whole .tar.zst, in the order given, owned by root and with modes 644 and 755. The result has a
// SHA-256 for each entry, which is empty unless that is a file. Throws if a path escapes or is there twice.
std::vector<std::string> write_tar(const std::vector<TarEntry>& entries, const WriteSettings& settings,
                                   const ByteSink& sink);

}  // namespace rockpack
