// The debug information of one program, library or code object, as a file of its own.
#pragma once

#include <algorithm>
#include <functional>

#include "base/content.h"

namespace rockpack {

class Spool;

struct DebugFile {
  std::string id;  // Hex. A debugger asks for it by this.
  Content content;
  std::string sha256;  // Hex. Empty if it has not been worked out yet.
};

// Its place in a dist and in a channel. The folder `debuginfod` is laid out as a debuginfod server's
// addresses.
inline constexpr const char* debug_folder = "debuginfod";
inline std::string debug_file_path(const std::string& id) {
  return std::string(debug_folder) + "/buildid/" + id + "/debuginfo";
}

// Whether a rewrite has returned its input, which takes no reading to tell.
inline bool is_same_content(const Content& one, const Content& other) {
  return std::ranges::equal(one.pieces(), other.pieces(),
                            [](const Content::Piece& a, const Content::Piece& b) {
                              return a.source == b.source && a.offset == b.offset && a.size == b.size;
                            });
}

// A change to each code object of a bundle or an archive.
struct CodeRewrite {
  std::string name;  // It stands for all that the result depends on, besides the code.
  // Returns the code object itself if there is nothing to change. What it moves out goes into the spool and
  // the list.
  std::function<Content(const Content& code, const std::string& where, Spool&, std::vector<DebugFile>&)>
      apply;
};

}  // namespace rockpack
