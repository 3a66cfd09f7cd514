// Two passes for data that several libraries share, above all kpack archives. passes.h describes them.
#include <algorithm>
#include <set>

#include "base/graph_walk.h"
#include "core/rocm/device_code.h"
#include "core/stage/passes.h"
#include "formats/kpack.h"

namespace rockpack {
namespace {

// Whether the closure took this file as some library's data, and it is no program or library itself.
bool is_taken_data(const StagedFile& file, Area area) {
  return file.area == area && file.reason.kind == Reason::Kind::data &&
         (!file.elf || !file.elf->is_dynamic());
}

bool needs(const PackageGraph& graph, PackageId user, PackageId other) {
  const std::vector<PackageId> needed =
      reachable_from(user, [&](PackageId each) { return graph.siblings(each); });
  return std::ranges::count(needed, other) > 0;
}

}  // namespace

void cut_bundled_archives(StagedPackage& package, const Rules& rules) {
  std::set<std::string> names;
  for (const FileId id : package.files()) {
    if (!package[id].device_code) continue;
    for (const std::string& key : package[id].device_code->kpack_keys) names.insert(kernel_name_of(key));
  }
  const auto is_wanted = [&](const std::string& key, const std::string&) {
    return names.contains(kernel_name_of(key));
  };
  for (const FileId id : package.files()) {
    StagedFile& file = package[id];
    if (!is_taken_data(file, Area::bundled) || !file.device_code ||
        file.device_code->kind != DeviceCode::Kind::kpack_archive)
      continue;
    const auto& held = file.device_code->bytes_by_key;
    const size_t wanted =
        std::ranges::count_if(held, [&](const auto& item) { return is_wanted(item.first, ""); });
    if (wanted == 0 || wanted == held.size()) continue;
    file.content = cut_kpack(file.content, is_wanted, file.source);
    file.device_code = read_device_code(file.path, file.content, nullptr, rules);
  }
}

void leave_shared_data(StagedPackage& package, const std::vector<const StagedPackage*>& siblings) {
  PackageGraph& graph = package.graph();
  std::set<FileId> left;
  for (const FileId id : package.files()) {
    const StagedFile& file = package[id];
    if (!is_taken_data(file, Area::prefix)) continue;
    for (const StagedPackage* other : siblings) {
      const std::optional<FileId> same = other->at_path(Area::prefix, file.path);
      if (!same || package[*same].source != file.source || needs(graph, other->id(), package.id())) continue;
      if (other->id() > package.id() && !needs(graph, package.id(), other->id())) continue;
      graph.add_sibling(package.id(), other->id());
      left.insert(id);
      break;
    }
  }
  if (left.empty()) return;
  for (const FileId id : package.take_files())
    if (!left.contains(id)) package.put_back(id);
}

}  // namespace rockpack
