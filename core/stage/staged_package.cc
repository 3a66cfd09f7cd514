#include "core/stage/staged_package.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/rocm/libraries.h"

namespace rockpack {
namespace {

std::string describe(const Entry& entry) {
  return entry.source.empty() ? "a member of the wheel" : entry.source.string();
}

void read_facts(Entry& entry, const Rules& rules) {
  if (!entry.link_target.empty() || entry.area == Area::dist_info) return;
  if (is_elf(entry.content)) {
    const std::string file = entry.source.empty() ? entry.path : entry.source.string();
    entry.elf = std::make_shared<ElfInfo>(read_elf(entry.content, file));
    entry.is_rocm = entry.is_rocm || is_rocm_library(file_name_of(entry), rules);
  }
  entry.device_code = read_device_code(entry.path, entry.content, entry.elf.get(), rules);
}

}  // namespace

std::string file_name_of(const Entry& entry) { return entry.path.substr(entry.path.rfind('/') + 1); }

size_t StagedPackage::add(Entry entry) {
  if (!is_contained_path(entry.path)) {
    throw Error(
        Diagnostic{.message = fmt::format("{}: the path {} is outside the package", name(), entry.path),
                   .notes = {"it is for " + describe(entry)}});
  }
  const auto [place, is_new] = by_path_[entry.area].emplace(entry.path, size());
  if (!is_new) {
    const Entry& first = (*this)[place->second];
    if (!entry.source.empty() && entry.source == first.source) return place->second;
    throw Error(Diagnostic{.message = fmt::format("{} has two files for {}", name(), entry.path),
                           .notes = {"one is " + describe(first), "the other is " + describe(entry)},
                           .help = "give one another destination, or leave it out with `omit:`"});
  }
  if (!entry.source.empty() && entry.link_target.empty()) by_source_.emplace(entry.source, size());
  payload.entries.push_back(std::move(entry));
  return size() - 1;
}

void StagedPackage::add_dependency(const Dependency& dependency) {
  const bool known = std::ranges::any_of(payload.dependencies, [&](const Dependency& other) {
    return other.kind == dependency.kind && other.name == dependency.name;
  });
  if (!known) payload.dependencies.push_back(dependency);
}

void StagedPackage::add_external(const External& external) {
  if (std::ranges::count(payload.externals, external.name, &External::name) == 0)
    payload.externals.push_back(external);
}

void StagedPackage::read_new_entries(const Rules& rules) {
  const size_t first = std::exchange(entries_read_, size());
  parallel_for(size() - first, [&](size_t i) { read_facts((*this)[first + i], rules); });
  for (size_t index = first; index < size(); ++index) {
    const Entry& entry = (*this)[index];
    if (!entry.elf || !entry.elf->is_dynamic()) continue;
    add_library_name(file_name_of(entry), index);
    if (!entry.elf->soname.empty() && entry.elf->soname != file_name_of(entry))
      add_library_name(entry.elf->soname, index);
  }
}

std::optional<size_t> StagedPackage::at_path(Area area, const std::string& path) const {
  const auto paths = by_path_.find(area);
  if (paths == by_path_.end()) return std::nullopt;
  const auto found = paths->second.find(path);
  return found == paths->second.end() ? std::nullopt : std::optional(found->second);
}

std::optional<size_t> StagedPackage::from_source(const fs::path& real_path) const {
  const auto found = by_source_.find(real_path);
  return found == by_source_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace rockpack
