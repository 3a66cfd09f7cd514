// Reads and writes tar archives through libarchive.
#pragma once

#include <vector>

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

enum class TarCodec { zstd, gzip };

// Writes one whole compressed tar, in the order given, owned by root and with modes 644 and 755. The result
// has a raw SHA-256 for each entry, which is empty unless that is a file. Throws if a path escapes or is
// there twice.
std::vector<std::string> write_tar(const std::vector<TarEntry>& entries, const WriteSettings& settings,
                                   const ByteSink& sink, TarCodec codec = TarCodec::zstd);

// Gives a member's bytes to a sink. It works once, during the visit, and need not be called.
using ReadMember = std::function<void(const ByteSink&)>;

// For a hard link, `same_as` is the earlier file whose bytes it has.
using VisitMember = std::function<void(const TarEntry&, const std::string& same_as, const ReadMember&)>;

// Takes a tar that is plain or compressed with zstd, bzip2 or gzip. `origin` names it in errors. The entries
// have no content, and paths with no leading `./` or trailing `/`.
void read_tar(const Content& archive, const std::string& origin, const VisitMember& visit);

}  // namespace rockpack
