#include "formats/tensile.h"

#include <zlib.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "formats/msgpack.h"

namespace rockpack {
namespace {

// A zlib stream does not state its uncompressed size, so this tries ever larger buffers.
Content inflated(const Content& content, const std::string& where) {
  if (content.size() > most_msgpack_bytes) return content;
  const std::string stream = content.text();
  for (uint64_t room = 16 * stream.size() + 1;; room *= 4) {
    // One byte past the limit is enough for the reader to refuse it.
    std::string bytes(std::min(room, most_msgpack_bytes + 1), '\0');
    uLongf size = bytes.size();
    const int status = uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size,
                                  reinterpret_cast<const Bytef*>(stream.data()), stream.size());
    if (status != Z_OK && status != Z_BUF_ERROR) throw Error(where + " is a damaged zlib stream");
    if (status != Z_OK && size <= most_msgpack_bytes) continue;
    bytes.resize(size);
    return Content::of_bytes(std::move(bytes));
  }
}

}  // namespace

std::optional<TensileIndex> read_tensile_index(const Content& content, const std::string& where) {
  using nlohmann::json;
  constexpr int deepest_nesting = 128;
  const json root = read_msgpack(
      where.ends_with(compressed_index_suffix) ? inflated(content, where) : content, deepest_nesting, where);
  if (!root.is_object()) return std::nullopt;

  std::set<std::string> parts;
  std::set<std::string> code_objects;
  bool has_other_text = false;
  for (std::vector<const json*> nodes = {&root}; !nodes.empty();) {
    const json& node = *nodes.back();
    nodes.pop_back();
    const auto text_at = [&](const char* key) {
      const auto found = node.find(key);
      return found != node.end() && found->is_string() ? found->get<std::string>() : "";
    };
    if (text_at("type") == "Placeholder") parts.insert(text_at("value"));
    code_objects.insert(text_at("co_path"));
    for (const auto& [key, child] : node.items()) {
      if (child.is_structured()) nodes.push_back(&child);
      has_other_text |= child.is_string() && key != "type";
      // A part's name begins with this prefix, whatever kind of node holds it.
      for (const std::string& text : {key, child.is_string() ? child.get<std::string>() : ""})
        if (text.starts_with("TensileLibrary_") && text.find('.') == std::string::npos) parts.insert(text);
    }
  }
  parts.erase("");
  code_objects.erase("");
  return TensileIndex{
      {parts.begin(), parts.end()}, {code_objects.begin(), code_objects.end()}, has_other_text};
}

}  // namespace rockpack
