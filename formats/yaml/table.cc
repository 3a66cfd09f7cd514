#include "formats/yaml/table.h"

#include "base/text.h"

namespace rockpack {

std::span<const YamlNode> items_of(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::sequence || node.kind == YamlNode::Kind::null) return node.items;
  return {&node, 1};
}

Type<std::string> text() {
  return scalar<std::string>([](const std::string& value) { return value; });
}

Type<Texts> texts() { return list_of(text()); }

Type<Texts> names(const std::function<void(const std::string&)>& check) {
  return {texts().shape, [check](const YamlNode& node, Texts& list, Reader& reader) {
            for (const YamlNode& item : items_of(node)) {
              reader.read_text(item, [&](const std::string& joined) {
                if (trim(joined).empty()) throw Error("this value is empty");
                for (const std::string& name : split(joined, ",; \t\r\n")) {
                  if (check) reader.attempt(item, [&] { check(name); });
                  list.push_back(name);
                }
              });
            }
          }};
}

Type<Texts> command_words() {
  return {{.kind = Shape::Kind::list, .parts = {Shape()}, .title = "command"},
          [](const YamlNode& node, Texts& words, Reader& reader) {
            if (node.kind != YamlNode::Kind::scalar) return texts().read(node, words, reader);
            // Split first, so that a variable's value stays within one word.
            reader.attempt(node, [&] {
              for (const std::string& word : split_command(node.text))
                words.push_back(reader.substitute(word));
            });
          }};
}

Type<bool> boolean() { return scalar<bool>(parse_boolean, {.kind = Shape::Kind::boolean}); }

Type<fs::path> path() {
  return {{.title = "path"}, [](const YamlNode& node, fs::path& value, Reader& reader) {
            reader.read_text(node, [&](const std::string& given) { value = reader.resolve(given); });
          }};
}

}  // namespace rockpack
