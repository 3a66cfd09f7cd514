// A description of what a config may hold. Unknown keys are found by it, and the JSON Schema is made from it.
#pragma once

#include <string>
#include <vector>

namespace rockpack {

struct Shape {
  enum class Kind {
    text,
    boolean,
    integer,
    list,     // Of `parts[0]`. One item can stand for a list of it.
    mapping,  // Any keys, each with a `parts[0]`.
    record,   // Only the keys that `parts` name.
    either,   // Any one of `parts`.
  };

  Kind kind = Kind::text;
  std::vector<std::string> choices;
  std::vector<Shape> parts;
  std::string title;  // The kind of value, where that says more than `kind`: "path", "size".

  // These are set if the shape is one of a record's parts.
  std::string key;
  std::string help;
  bool required = false;
};

// Top-level keys with this prefix are ignored, as a place for anchors.
inline constexpr char anchor_key_prefix[] = "x-";

std::string to_json_schema(const Shape& config);

}  // namespace rockpack
