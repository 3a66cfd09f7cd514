#include "formats/yaml/shape.h"

#include "formats/json.h"

namespace rockpack {
namespace {

// Any value may be written as a ${VARIABLE}, so the schema has to accept such a string too.
Json or_variable(const Json& schema) {
  return {{"anyOf", Json::array({schema, {{"type", "string"}, {"pattern", "\\$\\{"}}})}};
}

Json schema_of(const Shape& shape);

Json record_schema(const Shape& record) {
  Json schema = {{"type", {"object", "null"}}, {"additionalProperties", false}};
  for (const Shape& part : record.parts) {
    Json& property = schema["properties"][part.key];
    property = schema_of(part);
    property["description"] = part.help;
    if (!part.required) continue;
    schema["required"].push_back(part.key);
    schema["type"] = "object";
  }
  return schema;
}

Json untitled_schema_of(const Shape& shape) {
  switch (shape.kind) {
    case Shape::Kind::text:
      if (!shape.choices.empty()) return or_variable({{"enum", shape.choices}});
      // rockpack reads every scalar as text, but an editor takes `7.10` for a number and `true` for a
      // boolean.
      return {{"type", {"string", "number", "boolean"}}};
    case Shape::Kind::boolean:
      return or_variable({{"type", "boolean"}});
    case Shape::Kind::integer:
      return or_variable({{"type", "integer"}});
    case Shape::Kind::list: {
      const Json item = schema_of(shape.parts[0]);
      return {{"anyOf", Json::array({{{"type", {"array", "null"}}, {"items", item}}, item})}};
    }
    case Shape::Kind::mapping:
      return {{"type", {"object", "null"}}, {"additionalProperties", schema_of(shape.parts[0])}};
    case Shape::Kind::either: {
      Json forms = Json::array();
      for (const Shape& part : shape.parts) forms.push_back(schema_of(part));
      return {{"anyOf", forms}};
    }
    case Shape::Kind::record:
      break;
  }
  return record_schema(shape);
}

Json schema_of(const Shape& shape) {
  Json schema = untitled_schema_of(shape);
  if (!shape.title.empty()) schema["title"] = shape.title;
  return schema;
}

}  // namespace

std::string to_json_schema(const Shape& config) {
  Json schema = schema_of(config);
  schema["$schema"] = "http://json-schema.org/draft-07/schema#";
  schema["title"] = "rockpack.yaml";
  schema["patternProperties"][std::string("^") + anchor_key_prefix] = {
      {"description", "Ignored: a place for YAML anchors"}};
  return to_json_text(schema);
}

}  // namespace rockpack
