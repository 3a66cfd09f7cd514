#include "core/model/variant.h"

#include "base/lists.h"
#include "base/text.h"

namespace rockpack {

Variant::Variant(const PackageGraph& graph, GpuFilter filter)
    : graph_(graph),
      filter_(std::move(filter)),
      files_(graph.package_count()),
      dependencies_(graph.package_count()),
      positions_(graph.file_count()) {
  for (const PackageId package : files_.ids()) {
    dependencies_[package] = graph[package].dependencies;
    append(dependencies_[package], filter_.device_packages[package]);
    for (const FileId file : graph[package].files) {
      if (filter_.dropped.contains(graph[file].resolves_to.value_or(file))) continue;
      positions_[file] = files_[package].size();
      files_[package].push_back(file);
    }
  }
}

std::vector<std::string> Variant::gpu_names(PackageId package) const {
  std::vector<std::string> names;
  for (const GpuSpec& gpu : gpus(package)) names.push_back(gpu.name);
  return names;
}

std::string gpu_folder_for(const std::string& spec) { return replace_all(spec, ":", "-"); }

std::string Variant::gpu_folder() const { return filter_.gpu ? gpu_folder_for(filter_.gpu->name) : ""; }

const ThinnedFile* Variant::thinned(FileId file) const {
  const auto found = filter_.thinned.find(file);
  return found == filter_.thinned.end() ? nullptr : &found->second;
}

const Content& Variant::content(FileId file) const {
  const ThinnedFile* thin = thinned(file);
  return thin ? thin->content : graph_[file].content;
}

const std::shared_ptr<const DeviceCode>& Variant::device_code(FileId file) const {
  if (const ThinnedFile* thin = thinned(file)) return thin->device_code;
  const auto checked = filter_.checked.find(file);
  return checked == filter_.checked.end() ? graph_[file].device_code : checked->second;
}

std::vector<const DebugFile*> Variant::debug_files(FileId file) const {
  std::vector<const DebugFile*> all;
  for (const DebugFile& each : graph_[file].debug_files) all.push_back(&each);
  if (const ThinnedFile* thin = thinned(file))
    for (const DebugFile& each : thin->debug_files) all.push_back(&each);
  return all;
}

std::vector<LibraryUse> Variant::uses(FileId file) const {
  std::vector<LibraryUse> kept = graph_[file].uses;
  std::erase_if(kept, [&](const LibraryUse& use) {
    return use.provider.kind == Provider::Kind::build && !position(use.provider.file);
  });
  return kept;
}

}  // namespace rockpack
