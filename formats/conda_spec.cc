#include "formats/conda_spec.h"

#include "base/error.h"
#include "base/text.h"

namespace rockpack {

std::string conda_spec_name(const std::string& spec) {
  std::string_view name = trim(spec);
  if (const size_t channel = name.find("::"); channel != std::string_view::npos)
    name.remove_prefix(channel + 2);
  return to_lower(name.substr(0, name.find_first_of(" <>=!~[")));
}

Requirement parse_conda_spec(const std::string& spec) {
  Requirement requirement{.name = conda_spec_name(spec)};
  const size_t end = to_lower(spec).find(requirement.name, spec.rfind(':') + 1) + requirement.name.size();
  // The version ends at the first space that follows no comparison or comma.
  std::string version;
  for (const std::string& word : split(spec.substr(std::min(end, spec.size())), " ")) {
    if (!version.empty() && std::string_view("<>=,").find(version.back()) == std::string_view::npos) break;
    version += word;
  }
  if (version.empty() || version == "*") return requirement;
  try {
    requirement.specifiers = parse_specifiers(version.find_first_of("<>=!~") == 0 ? version : "==" + version);
  } catch (const Error&) {
    requirement.specifiers = {{"===", version}};  // Only that very text meets it.
  }
  return requirement;
}

std::string conda_floor(const std::vector<std::string>& specs, const std::string& name) {
  for (const std::string& spec : specs) {
    if (conda_spec_name(spec) != name) continue;
    for (const std::string& clause : split(spec.substr(to_lower(spec).find(name) + name.size()), " ,")) {
      const std::vector<std::string> numbers = split(clause, ">=.*");
      if (clause.find_first_of("<!") == std::string::npos && numbers.size() >= 2)
        return numbers[0] + "." + numbers[1].substr(0, numbers[1].find_first_not_of("0123456789"));
    }
  }
  return "";
}

bool is_virtual_package(const std::string& name) { return name.starts_with("__"); }

bool is_interpreter_package(const std::string& name) {
  return matches_any_glob({"python", "python?abi", "python-gil", "cpython", "?python?abi3?support"}, name);
}

}  // namespace rockpack
