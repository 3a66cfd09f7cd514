#include "core/model/graph.h"

#include <algorithm>
#include <array>

#include "base/graph_walk.h"
#include "base/text.h"

namespace rockpack {

std::string to_string(Reason::Kind kind) {
  constexpr std::array names = {"input",    "needed",      "opened by name", "data",
                                "included", "environment", "split"};
  return names.at(static_cast<size_t>(kind));
}

bool is_external(const std::string& name, const std::vector<External>& externals) {
  return std::ranges::any_of(externals, [&](const External& external) {
    return matches_glob(external.name, name) || matches_glob(name, external.name);
  });
}

InputWheel::InputWheel(WheelName name)
    : name(std::move(name)),
      python(python_abi_of(this->name)),
      platform(parse_platform(join(this->name.platform_tags, "."))) {}

const Linking& Payload::linking_of(FileId file) const {
  static const Linking none;
  const auto found = linking.find(file);
  return found == linking.end() ? none : found->second;
}

bool may_be_renamed(const StagedFile& file) {
  return file.area == Area::bundled && !file.is_rocm && file.elf && file.elf->kind == ElfKind::shared_library;
}

bool is_users_own(const StagedFile& file, const Payload& payload) {
  return file.reason.kind == Reason::Kind::input && payload.role == Role::application;
}

bool can_provide(const Payload& provider, const Payload& user) {
  if (provider.config.name == user.config.name) return false;
  if (!provider.wheel) return true;
  if (!user.wheel) return false;
  const Platform& platform = provider.wheel->platform;
  return (platform.kind == Platform::Kind::pure ||
          platform.architecture == user.wheel->platform.architecture) &&
         provider.wheel->python.includes(user.wheel->python);
}

FileId PackageGraph::add_file(PackageId package, StagedFile file) {
  file.package = package;
  return packages_[package].files.emplace_back(files_.add(std::move(file)));
}

void PackageGraph::add_dependency(PackageId package, const Dependency& dependency) {
  std::vector<Dependency>& dependencies = packages_[package].dependencies;
  const auto is_same = [&](const Dependency& other) {
    return other.kind == dependency.kind && other.name == dependency.name;
  };
  if (std::ranges::none_of(dependencies, is_same)) dependencies.push_back(dependency);
}

void PackageGraph::add_sibling(PackageId package, PackageId sibling) {
  const PackageConfig& config = packages_[sibling].config;
  add_dependency(package, {.name = config.name, .version = config.version, .sibling = sibling});
}

std::vector<PackageId> PackageGraph::siblings(PackageId package) const {
  std::vector<PackageId> ids;
  for (const Dependency& dependency : packages_[package].dependencies)
    if (dependency.kind == Dependency::Kind::sibling) ids.push_back(dependency.sibling);
  return ids;
}

std::vector<PackageId> PackageGraph::packages() const {
  return dependencies_first(packages_.ids(), [&](PackageId id) { return siblings(id); });
}

}  // namespace rockpack
