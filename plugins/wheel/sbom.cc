// The CycloneDX list of what a wheel took from other packages (PEP 770). It has no serial number and no time,
// so that the same input gives the same bytes.

#include "base/text.h"
#include "formats/json.h"
#include "formats/json_nesting.h"
#include "plugins/wheel/draft.h"

namespace rockpack::wheel {
namespace {

Json component_of(const sdk::Origin& origin) {
  Json component = {{"type", "library"},
                    {"bom-ref", origin.purl.empty() ? origin.name : origin.purl},
                    {"name", origin.name}};
  if (!origin.version.empty()) component["version"] = origin.version;
  if (!origin.purl.empty()) component["purl"] = origin.purl;
  // A package manager's licence field may not be an SPDX expression.
  if (!origin.license.empty())
    component["licenses"] = Json::array({{{"license", {{"name", origin.license}}}}});
  return component;
}

std::string with_subject(Json sbom, const WheelName& name) {
  const std::string project = normalize_project_name(name.name);
  const std::string purl = "pkg:pypi/" + project + "@" + percent_encode(name.version);
  sbom["metadata"]["component"] = component_of({project, name.version, purl});
  sbom["dependencies"][0]["ref"] = purl;
  return to_json_text(sbom);
}

}  // namespace

std::string make_sbom(const Draft& draft, const std::string& earlier) {
  std::map<std::string, Json> components;
  const auto add = [&](const Json& component) { components[component.value("bom-ref", "")] = component; };
  require_shallow_json(earlier, "the wheel's SBOM");
  if (const Json old = Json::parse(earlier, nullptr, false); old.is_object()) {
    for (const Json& component : old.value("components", Json::array())) add(component);
  }
  for (const sdk::Origin& origin : draft.payload.origins) add(component_of(origin));
  for (const sdk::Entry& entry : draft.payload.entries) {
    if (entry.area == sdk::Area::bundled && entry.elf && entry.elf->is_dynamic() && !entry.origin) {
      add(component_of({file_name(entry.path)}));
    }
  }
  if (components.empty()) return earlier;

  Json sbom = {{"bomFormat", "CycloneDX"}, {"specVersion", "1.5"}, {"version", 1}};
  sbom["metadata"]["tools"]["components"].push_back(
      {{"type", "application"}, {"name", "rockpack"}, {"version", draft.host.version()}});
  Json references = Json::array();
  for (const auto& [reference, component] : components) {
    sbom["components"].push_back(component);
    references.push_back(reference);
  }
  sbom["dependencies"][0]["dependsOn"] = references;
  return with_subject(std::move(sbom), draft.name);
}

std::string restamp_sbom(const std::string& text, const WheelName& name) {
  require_shallow_json(text, "the wheel's SBOM");
  return with_subject(Json::parse(text), name);
}

}  // namespace rockpack::wheel
