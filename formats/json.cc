#include "formats/json.h"

#include <fmt/core.h>

#include "base/error.h"
#include "formats/json_nesting.h"

namespace rockpack {

std::string to_json_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string valid_utf8(const std::string& text) { return Json::parse(to_json_text(text)); }

void require_stored(const Json& document, const std::string& origin, std::string_view kind,
                    int newest_schema) {
  if (!document.is_object() || document.value("kind", Json()) != kind ||
      !document.value("schema", Json()).is_number_integer())
    throw Error(fmt::format("{} is damaged: it is not a {} document", origin, kind));
  const int schema = document["schema"];
  if (schema > newest_schema) {
    throw Error(Diagnostic{.message = fmt::format("{} has schema {}, and this rockpack reads up to {}",
                                                  origin, schema, newest_schema),
                           .help = "use the rockpack that wrote it, or a newer one"});
  }
}

Json parse_stored(std::string_view text, const std::string& origin, std::string_view kind,
                  int newest_schema) {
  require_shallow_json(text, origin);
  Json document = Json::parse(text, nullptr, false);
  require_stored(document, origin, kind, newest_schema);
  return document;
}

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
