#include "core/plugin/unique_name.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/graph_walk.h"
#include "base/text.h"

namespace rockpack {
namespace {

std::optional<uint32_t> checksum_of(const PackageGraph& graph, FileId file) {
  return graph[graph[file].package].linking_of(file).checksum;
}

// Returns a text that stands for the file's bytes and for the edits that the package will make to it.
std::string identity_of(const Variant& variant, FileId id) {
  const PackageGraph& graph = variant.graph();
  const StagedFile& file = graph[id];
  std::string identity = fmt::format("{} {}", checksum_of(graph, id).value_or(0), file.content.size());
  // Two packages may edit one file differently.
  const Linking linking = graph[file.package].linking_of(id);
  for (const auto* words : {&linking.unlinked, &linking.kept_folders, &linking.old_names})
    for (const std::string& word : *words) identity += " " + word;
  // A thinned library's code depends on the GPUs. A split library works only with the device packages of this
  // package.
  if (variant.thinned(id)) identity += " " + join(variant.gpu_names(file.package), " ");
  if (const Payload& payload = graph[file.package]; payload.as_host.edits.contains(id))
    identity += " " + payload.config.name;
  return identity;
}

}  // namespace

std::string unique_name(const Variant& variant, FileId file) {
  const PackageGraph& graph = variant.graph();
  if (!checksum_of(graph, file)) return "";
  // Libraries that keep their names are left out of the hash. Every package gets whichever copy of those the
  // process has loaded, so they make no difference between two copies of this one.
  const auto renamed_needs = [&](FileId user) {
    std::vector<FileId> needs;
    for (const LibraryUse& use : graph[user].uses)
      if (use.provider.kind == Provider::Kind::build && checksum_of(graph, use.provider.file))
        needs.push_back(use.provider.file);
    return needs;
  };
  Hasher hasher;
  hasher.update(identity_of(variant, file));
  for (const FileId needed : reachable_from(file, renamed_needs))
    hasher.update("\n" + identity_of(variant, needed));
  std::string name = graph[file].name();
  return name.insert(std::min(name.find(".so"), name.size()), "-" + to_hex(hasher.finish()).substr(0, 8));
}

}  // namespace rockpack
