#include "plugins/conda/match_spec.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/conda_spec.h"
#include "plugins/conda/python_target.h"

namespace rockpack::conda {

std::string to_spec(const std::string& name, const std::vector<Specifier>& specifiers) {
  return specifiers.empty() ? name : name + " " + to_conda_limit(specifiers);
}

std::string exact_spec(const std::string& name, const std::string& version, const std::string& build) {
  return fmt::format("{} =={}{}{}", name, version, build.empty() ? "" : " ", build);
}

std::string compatible_spec(const std::string& name, const std::string& version) {
  const std::optional<Version> parsed = try_parse_version(version);
  if (!parsed) return exact_spec(name, version, "");
  Version next{.epoch = parsed->epoch, .release = parsed->release};
  next.release.resize(2);
  ++next.release.back();
  return fmt::format("{} >={},<{}.0dev0", name, version, to_string(next));
}

sdk::Package describe(const Identity& identity) {
  sdk::Package package{.name = identity.name,
                       .version = identity.version,
                       .platform = identity.subdir,
                       .glibc = conda_floor(identity.depends, "__glibc"),
                       .python = python_of(identity),
                       .requirements = identity.depends,
                       .file = fmt::format("conda/{}/{}.conda", identity.subdir, identity.stem()),
                       .pin = exact_spec(identity.name, identity.version, identity.build)};
  for (const std::string& spec : identity.depends) {
    const std::string name = conda_spec_name(spec);
    // Virtual packages and the interpreter are never in a channel that rockpack publishes, so they are not
    // listed as packages to look for.
    if (!is_virtual_package(name) && !is_interpreter_package(name) &&
        std::ranges::count(package.required_names, name) == 0)
      package.required_names.push_back(name);
  }
  return package;
}

}  // namespace rockpack::conda
