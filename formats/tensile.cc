#include "formats/tensile.h"

#include <nlohmann/json.hpp>
#include <set>

#include "formats/msgpack.h"

namespace rockpack {

std::optional<TensileIndex> read_tensile_index(const Content& content, const std::string& where) {
  using nlohmann::json;
  constexpr int deepest_nesting = 128;
  const json root = read_msgpack(content, deepest_nesting, where);
  if (!root.is_object()) return std::nullopt;

  std::set<std::string> parts;
  std::set<std::string> code_objects;
  for (std::vector<const json*> nodes = {&root}; !nodes.empty();) {
    const json& node = *nodes.back();
    nodes.pop_back();
    const auto text_at = [&](const char* key) {
      const auto found = node.find(key);
      return found != node.end() && found->is_string() ? found->get<std::string>() : "";
    };
    if (text_at("type") == "Placeholder") parts.insert(text_at("value"));
    code_objects.insert(text_at("co_path"));
    for (const json& child : node)
      if (child.is_structured()) nodes.push_back(&child);
  }
  parts.erase("");
  code_objects.erase("");
  return TensileIndex{{parts.begin(), parts.end()}, {code_objects.begin(), code_objects.end()}};
}

}  // namespace rockpack
