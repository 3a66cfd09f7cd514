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

// Writes one whole compressed tar, with the entries in the order given, owned by root and with modes 644 and
// 755. Returns the raw SHA-256 of each entry, or an empty string for one that is not a file. Throws if a path
// escapes the archive or occurs twice.
std::vector<std::string> write_tar(const std::vector<TarEntry>& entries, const WriteSettings& settings,
                                   const ByteSink& sink, TarCodec codec = TarCodec::zstd);

// Passes the current member's bytes to a sink. It can be called at most once, and only during the visit.
using ReadMember = std::function<void(const ByteSink&)>;

// For a hard link, `same_as` is the earlier file whose bytes it has.
using VisitMember = std::function<void(const TarEntry&, const std::string& same_as, const ReadMember&)>;

// Reads a tar that is plain or compressed with zstd, bzip2 or gzip. `origin` names it in errors. The entries
// that `visit` gets have an empty `content`, and their paths have no leading `./` or trailing `/`.
void read_tar(const Content& archive, const std::string& origin, const VisitMember& visit);

}  // namespace rockpack
