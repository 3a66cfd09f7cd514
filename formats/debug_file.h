// The debug information of one program, library or code object, as a file of its own.
#pragma once

#include <algorithm>
#include <functional>

#include "base/content.h"

namespace rockpack {

class Spool;

struct DebugFile {
  std::string id;  // The build id in hex, by which a debugger asks for the file.
  Content content;
  std::string sha256;  // Hex. Empty if it has not been worked out yet.
};

// Where debug files lie in a dist and in a channel. The paths below this folder are those of the debuginfod
// protocol, so that a plain folder, bucket or web server can serve as DEBUGINFOD_URLS.
inline constexpr const char* debug_folder = "debuginfod";
inline std::string debug_file_path(const std::string& id) {
  return std::string(debug_folder) + "/buildid/" + id + "/debuginfo";
}

// Whether both consist of the very same pieces. This tells, without reading any bytes, whether a rewrite
// returned its input unchanged.
inline bool is_same_content(const Content& one, const Content& other) {
  return std::ranges::equal(one.pieces(), other.pieces(),
                            [](const Content::Piece& a, const Content::Piece& b) {
                              return a.source == b.source && a.offset == b.offset && a.size == b.size;
                            });
}

// A change, such as stripping, to apply to each code object of a bundle or a kpack archive.
struct CodeRewrite {
  // Part of the cache key, so it has to change whenever `apply` would give other bytes for the same code.
  std::string name;
  // Returns `code` itself if there is nothing to change. Debug files that it splits off are added to the
  // list, with their bytes in the spool.
  std::function<Content(const Content& code, const std::string& where, Spool&, std::vector<DebugFile>&)>
      apply;
};

}  // namespace rockpack
