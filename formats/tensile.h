// The MessagePack indexes by which rocBLAS and hipBLASLt find their kernels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

struct TensileIndex {
  // What a lazy index loads on first use: file names without their endings.
  std::vector<std::string> parts;
  // The code objects that the index of hipBLASLt's extra operations names, each with its GPU in its name.
  std::vector<std::string> code_objects;
  // Whether it has texts other than its nodes' types. An index that is not lazy describes its kernels itself.
  bool has_text = false;
};

// Newer releases compress their indexes and parts, and add this to the names.
inline constexpr const char* compressed_index_suffix = ".zlib";

// `where` is the file's name. None for a file in another form. Throws an Error that begins with `where` if it
// is cut short.
std::optional<TensileIndex> read_tensile_index(const Content& content, const std::string& where);

}  // namespace rockpack
