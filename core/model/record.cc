#include "core/model/record.h"

#include <algorithm>

#include "base/graph_walk.h"

namespace rockpack {

// The file name is not compared, because fixing a wheel can change the glibc floor that is part of it.
bool ArtifactRecord::is_rebuild_of(const ArtifactRecord& other) const {
  const auto identity = [](const ArtifactRecord& record) {
    return std::tie(record.root, record.format, record.name, record.version, record.python,
                    record.platform.architecture);
  };
  return identity(*this) == identity(other);
}

bool ArtifactRecord::replaces(const ArtifactRecord& earlier) const {
  const auto input = [](const ArtifactRecord& each) {
    return each.inputs.empty() ? "" : each.inputs[0].name;
  };
  return file == earlier.file || (is_rebuild_of(earlier) && input(*this) == input(earlier));
}

Manifest::Manifest(std::vector<ArtifactRecord> records) : siblings_(records.size()) {
  for (ArtifactRecord& record : records) {
    const fs::path path = record.root / record.file;
    const ArtifactId id = records_.add(std::move(record));
    ArtifactId& known = by_path_.try_emplace(path, id).first->second;
    if (!records_[known].has_file()) known = id;
  }
  for (const ArtifactId id : ids()) {
    for (const std::string& file : records_[id].sibling_files)
      if (const std::optional<ArtifactId> sibling = find(records_[id].root, file))
        siblings_[id].push_back(*sibling);
  }
}

std::optional<ArtifactId> Manifest::find(const fs::path& root, const std::string& file) const {
  const auto found = by_path_.find(root / file);
  return found == by_path_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<ArtifactId> Manifest::all_siblings(ArtifactId id) const {
  std::vector<ArtifactId> all =
      dependencies_first(std::vector{id}, [&](ArtifactId each) { return siblings_[each]; });
  all.pop_back();
  return all;
}

std::map<std::string, std::string> Manifest::sibling_digests(ArtifactId id) const {
  std::map<std::string, std::string> digests;
  for (const ArtifactId sibling : all_siblings(id))
    digests[records_[sibling].file_name()] = records_[sibling].archive.sha256;
  return digests;
}

std::vector<std::string> Manifest::missing_siblings(ArtifactId id) const {
  std::vector<std::string> missing = records_[id].sibling_files;
  std::erase_if(missing, [&](const std::string& file) { return find(records_[id].root, file).has_value(); });
  return missing;
}

std::optional<ArtifactId> Manifest::host_of(ArtifactId id) const {
  for (const ArtifactId sibling : siblings_[id])
    if (records_[sibling].name == records_[id].host) return sibling;
  return std::nullopt;
}

std::vector<ArtifactId> Manifest::device_packages_of(ArtifactId id) const {
  const SplitRole role = records_[id].split_role;
  if (!needs_device_package(role)) return {};
  std::vector<ArtifactId> devices = ids();
  std::erase_if(devices, [&](ArtifactId each) {
    return records_[each].split_role != SplitRole::device ||
           (role == SplitRole::shared ? std::ranges::count(siblings_[each], id) == 0 : host_of(each) != id);
  });
  return devices;
}

std::vector<std::vector<ArtifactId>> Manifest::groups() const {
  IdTable<ArtifactId, std::vector<ArtifactId>> neighbours(size());
  for (const ArtifactId id : ids()) {
    for (const ArtifactId sibling : siblings_[id]) {
      const SplitRole one = records_[id].split_role;
      const SplitRole other = records_[sibling].split_role;
      if (one == SplitRole::shared || other == SplitRole::shared || has_host(one) != has_host(other))
        continue;
      neighbours[id].push_back(sibling);
      neighbours[sibling].push_back(id);
    }
  }

  std::vector<std::vector<ArtifactId>> groups;
  IdTable<ArtifactId, bool> is_grouped(size());
  for (const ArtifactId id : ids()) {
    if (is_grouped[id]) continue;
    std::vector<ArtifactId>& group =
        groups.emplace_back(reachable_from(id, [&](ArtifactId each) { return neighbours[each]; }));
    group.push_back(id);
    std::ranges::sort(group);
    for (const ArtifactId member : group) is_grouped[member] = true;
  }
  return groups;
}

}  // namespace rockpack
