#include "core/cli/command.h"

namespace rockpack {

bool Arguments::has(const std::string& name) const { return given.contains(name); }

std::optional<std::string> Arguments::value(const std::string& name) const {
  const std::vector<std::string> all = values(name);
  if (all.empty()) return std::nullopt;
  return all.back();
}

std::vector<std::string> Arguments::values(const std::string& name) const {
  const auto found = given.find(name);
  return found == given.end() ? std::vector<std::string>{} : found->second;
}

}  // namespace rockpack
