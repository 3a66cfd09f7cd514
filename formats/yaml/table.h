// Building blocks for declaring a YAML format as a table of keys, as the config and the rules are. A Type
// both reads a value and describes it, so the parser and the JSON Schema cannot disagree.
#pragma once

#include <map>

#include "base/values.h"
#include "formats/yaml/reader.h"

namespace rockpack {

// Reads a node into a value that may already hold defaults. A scalar replaces the default, and a list is
// appended to it.
template <class T>
using Read = std::function<void(const YamlNode&, T&, Reader&)>;

template <class T>
struct Type {
  Shape shape;
  Read<T> read;
};

// One key of a record. Its function is given the whole record, and stores the value in the right member.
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

// Lifts the fields of a nested struct into its owner, so that in YAML they are keys of the owner itself.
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

// A mapping with fixed keys. The fields are read in the table's order, not the file's, so that a field can
// rely on those above it. If they are all valid, `check` then validates the record as a whole.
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

// A list's items. A null is an empty list, and any other value counts as a list of one.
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

// One of `names`, stored as its index. It suits an enum whose values are in the same order, or a bool.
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
// A list of names. Each item may itself hold several, separated by commas, semicolons or spaces. `check`, if
// given, is called for each name and may throw.
Type<Texts> names(const std::function<void(const std::string&)>& check = {});
// One line that is split into words, or a list of words.
Type<Texts> command_words();
Type<bool> boolean();
Type<fs::path> path();

}  // namespace rockpack
