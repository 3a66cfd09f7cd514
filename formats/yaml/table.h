// The parts that the config's tables are made of. A Type both reads a value and describes it, so the parser
// and the JSON Schema cannot disagree.
#pragma once

#include <map>

#include "base/values.h"
#include "formats/yaml/reader.h"

namespace rockpack {

// Reads into a value that may hold defaults: a single value replaces them, and a list adds to them.
template <class T>
using Read = std::function<void(const YamlNode&, T&, Reader&)>;

template <class T>
struct Type {
  Shape shape;
  Read<T> read;
};

// One key of a record. It reads into the record.
template <class Owner>
using Field = Type<Owner>;

using Texts = std::vector<std::string>;

inline Shape keyed(Shape shape, const std::string& key, const std::string& help) {
  shape.key = key;
  shape.help = help;
  return shape;
}

template <class Owner, class T>
Field<Owner> field(const std::string& key, T Owner::* member, const Type<T>& type,
                   const std::string& help = "") {
  return {keyed(type.shape, key, help),
          [member, read = type.read](const YamlNode& node, Owner& owner, Reader& reader) {
            read(node, owner.*member, reader);
          }};
}

// The fields of a member, as keys of the record that holds it.
template <class Owner, class T>
std::vector<Field<Owner>> fields_of(T Owner::* member, const std::vector<Field<T>>& given) {
  std::vector<Field<Owner>> fields;
  for (const Field<T>& each : given) fields.push_back(field(each.shape.key, member, each, each.shape.help));
  return fields;
}

template <class Owner>
Field<Owner> required(Field<Owner> given) {
  given.shape.required = true;
  return given;
}

// Reads the fields in the table's order, so that one can rely on those above it. If they are all valid,
// `check` then validates the record.
template <class Owner>
Type<Owner> record(const std::vector<Field<Owner>>& fields, const Read<Owner>& check = {}) {
  Shape shape{.kind = Shape::Kind::record};
  for (const Field<Owner>& each : fields) shape.parts.push_back(each.shape);
  return {shape, [shape, fields, check](const YamlNode& node, Owner& owner, Reader& reader) {
            if (!reader.expect(node, YamlNode::Kind::mapping)) return;
            const size_t earlier = reader.complaint_count();
            reader.check_keys(node, shape);
            for (const Field<Owner>& each : fields) {
              if (const YamlNode* value = node.find(each.shape.key)) each.read(*value, owner, reader);
            }
            if (check && reader.complaint_count() == earlier) check(node, owner, reader);
          }};
}

// A list's items. Any other value stands for a list of itself.
std::span<const YamlNode> items_of(const YamlNode& node);

inline Shape list_shape(const Shape& item) { return {.kind = Shape::Kind::list, .parts = {item}}; }
inline Shape mapping_shape(const Shape& item) { return {.kind = Shape::Kind::mapping, .parts = {item}}; }

template <class T>
Type<std::vector<T>> list_of(const Type<T>& item) {
  return {list_shape(item.shape),
          [read = item.read](const YamlNode& node, std::vector<T>& list, Reader& reader) {
            for (const YamlNode& each : items_of(node)) read(each, list.emplace_back(), reader);
          }};
}

template <class T>
Type<std::map<std::string, T>> map_of(const Type<T>& item) {
  return {mapping_shape(item.shape),
          [read = item.read](const YamlNode& node, std::map<std::string, T>& map, Reader& reader) {
            if (!reader.expect(node, YamlNode::Kind::mapping)) return;
            for (size_t i = 0; i < node.keys.size(); ++i)
              reader.read_text(node.keys[i],
                               [&](const std::string& key) { read(node.items[i], map[key], reader); });
          }};
}

// `parse` takes the text and may throw.
template <class T, class Parse>
Type<T> scalar(Parse parse, const Shape& shape = {}) {
  return {shape, [parse](const YamlNode& node, T& value, Reader& reader) {
            reader.read_text(node, [&](const std::string& text) { value = parse(text); });
          }};
}

// For an enum whose values are in the order of `names`, or a bool.
template <class T, class Value = T>
Type<T> choice(const Texts& names) {
  return scalar<T>([names](const std::string& text) { return static_cast<Value>(parse_choice(text, names)); },
                   {.choices = names});
}

// For YAML that is built into the program.
template <class T>
void read_builtin(const std::string& name, std::string_view text, const Type<T>& type, T& value) {
  const YamlFile file(name, std::string(text));
  Reader reader(file, {});
  type.read(file.root(), value, reader);
  reader.finish();
}

Type<std::string> text();
Type<Texts> texts();
// A list whose items may themselves be lists, joined by commas, semicolons or spaces. If `check` is given, it
// may throw for each name.
Type<Texts> names(const std::function<void(const std::string&)>& check = {});
// One line that is split into words, or a list of words.
Type<Texts> command_words();
Type<bool> boolean();
Type<fs::path> path();

}  // namespace rockpack
