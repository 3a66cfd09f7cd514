#include "core/stage/why.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "core/rocm/libraries.h"

namespace rockpack {
namespace {

bool fits(const std::string& name, const std::string& path) {
  const std::string file = fs::path(path).filename();
  const std::string wanted = unhashed_name(name);
  return matches_glob(name, path) ||
         matches_any_glob({name, wanted, wanted + ".*", "lib" + wanted + ".so*", "lib*_" + wanted + ".so*"},
                          file);
}

std::vector<ChainStep> steps_to(const Payload& payload, size_t last) {
  std::vector<ChainStep> steps;
  for (std::optional<size_t> index = last; index; index = payload.entries[*index].reason.parent) {
    const Entry& entry = payload.entries[*index];
    steps.push_back({entry.path, entry.reason.kind, entry.source});
  }
  std::ranges::reverse(steps);
  return steps;
}

std::string supplier_of(const Link& link, const Payload& payload) {
  switch (link.provider.kind) {
    case Provider::Kind::platform:
      return "every host has it";
    case Provider::Kind::external: {
      const auto external = std::ranges::find(payload.externals, link.name, &External::name);
      return external == payload.externals.end() ? "left to the user"
                                                 : "left to the user: " + external->reason;
    }
    default:
      return "it comes from " + link.provider.package;
  }
}

}  // namespace

std::string to_string(Reason::Kind kind) {
  switch (kind) {
    case Reason::Kind::needed:
      return "needed";
    case Reason::Kind::opened_by_name:
      return "opened by name";
    case Reason::Kind::data:
      return "data";
    case Reason::Kind::included:
      return "included";
    default:
      return "input";
  }
}

std::vector<Chain> explain(const Payload& payload, const std::string& name) {
  std::vector<Chain> chains;
  std::set<std::string> explained;
  for (size_t index = 0; index < payload.entries.size(); ++index) {
    const Entry& entry = payload.entries[index];
    if (fits(name, entry.path)) chains.push_back({steps_to(payload, index)});
    for (const Link& link : entry.links) {
      if (link.provider.kind == Provider::Kind::payload || !fits(name, link.name)) continue;
      if (!explained.insert(link.name).second) continue;
      Chain& chain = chains.emplace_back(Chain{steps_to(payload, index), supplier_of(link, payload)});
      chain.steps.push_back(
          {link.name, link.opened_by_name ? Reason::Kind::opened_by_name : Reason::Kind::needed});
    }
  }
  return chains;
}

}  // namespace rockpack
