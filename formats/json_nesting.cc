#include "formats/json_nesting.h"

#include <fmt/core.h>

#include "base/error.h"

namespace rockpack {

void require_shallow_json(std::string_view text, const std::string& origin) {
  constexpr int deepest_nesting = 100;
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (letter == '\\') ++at;
    } else if (letter == '[' || letter == '{') {
      if (++depth > deepest_nesting)
        throw Error(fmt::format("{} is nested more than {} levels deep", origin, deepest_nesting));
    } else if ((letter == ']' || letter == '}') && depth > 0) {
      --depth;
    }
  }
}

}  // namespace rockpack
