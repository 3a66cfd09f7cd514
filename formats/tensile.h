// The MessagePack indexes by which rocBLAS and hipBLASLt find their kernels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

struct TensileIndex {
  // The parts that a lazy index loads on first use, as file names without their extensions.
  std::vector<std::string> parts;
  // The code objects that the index of hipBLASLt's extra operations names, each with its GPU in its name.
  std::vector<std::string> code_objects;
  // Whether it holds any string other than the types of its nodes. If a lazy index does, and yet no file
  // names were found in it, it is probably in a layout that this reader does not know.
  bool has_text = false;
};

// Newer releases compress their indexes and parts, and add this to the names.
inline constexpr const char* compressed_index_suffix = ".zlib";

// `where` is the file's name, which also says whether it is compressed. None if the file is not a MessagePack
// map. Throws an Error that begins with `where` if it is truncated.
std::optional<TensileIndex> read_tensile_index(const Content& content, const std::string& where);

}  // namespace rockpack
