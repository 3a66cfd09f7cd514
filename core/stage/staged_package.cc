#include "core/stage/staged_package.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/rocm/device_code.h"
#include "core/rocm/libraries.h"
#include "formats/manylinux.h"

namespace rockpack {
namespace {

std::string describe(const StagedFile& file) {
  return file.source.empty() ? "a member of the wheel" : file.source.string();
}

void read_facts(StagedFile& file, const Rules& rules) {
  if (!file.link_target.empty() || file.area == Area::dist_info) return;
  if (is_elf(file.content)) {
    file.elf = std::make_shared<ElfInfo>(
        read_elf(file.content, file.source.empty() ? file.path : file.source.string()));
    file.is_rocm = file.is_rocm || is_rocm_library(file.name(), rules);
  }
  file.device_code = read_device_code(file.path, file.content, file.elf.get(), rules);
}

}  // namespace

std::string inside_package(const fs::path& path) {
  return (fs::path("/") / path / "").lexically_normal().parent_path().relative_path();
}

// A library from a multiarch folder, such as lib/x86_64-linux-gnu, lay one level deeper than it does in the
// bundled lib/. Its relative paths may then have one `..` too many, which inside_package drops.
std::string path_beside(const StagedFile& library, const fs::path& relative) {
  return inside_package(fs::path(library.path).parent_path() / relative);
}

std::optional<FileId> StagedPackage::find_same(const StagedFile& file) const {
  const std::optional<FileId> taken = at_path(file.area, file.path);
  if (!taken || (!file.source.empty() && file.source == graph_[*taken].source)) return taken;
  throw Error(Diagnostic{.message = fmt::format("{} has two files for {}", name(), file.path),
                         .notes = {"one is " + describe(graph_[*taken]), "the other is " + describe(file)},
                         .help = "give one another destination, or leave it out with `omit:`"});
}

void StagedPackage::index(FileId id) {
  const StagedFile& file = graph_[id];
  by_path_[file.area].add(file.path, id);
  if (!file.source.empty() && file.link_target.empty()) by_source_.emplace(file.source, id);
}

FileId StagedPackage::add(StagedFile file) {
  if (!is_contained_path(file.path)) {
    throw Error(
        Diagnostic{.message = fmt::format("{}: the path {} is outside the package", name(), file.path),
                   .notes = {"it is for " + describe(file)}});
  }
  if (const std::optional<FileId> same = find_same(file)) return *same;
  const FileId id = graph_.add_file(id_, std::move(file));
  index(id);
  return id;
}

std::vector<FileId> StagedPackage::take_files() {
  by_path_.clear();
  by_source_.clear();
  return std::exchange(payload().files, {});
}

void StagedPackage::put_back(FileId file) {
  if (find_same(graph_[file])) return;
  payload().files.push_back(file);
  index(file);
}

void StagedPackage::add_external(const External& external) {
  if (std::ranges::count(payload().externals, external.name, &External::name) == 0)
    payload().externals.push_back(external);
}

std::vector<FileId> StagedPackage::libraries_named(const std::string& name) const {
  std::vector<FileId> files;
  for (auto [each, end] = libraries_.equal_range(name); each != end; ++each) files.push_back(each->second);
  std::ranges::stable_partition(files, [&](FileId file) { return !is_for_some_cpus(graph_[file].path); });
  return files;
}

void StagedPackage::read_new_files(const Rules& rules) {
  const auto added = std::span(files()).subspan(std::exchange(files_read_, files().size()));
  parallel_for(added.size(), [&](size_t i) { read_facts(graph_[added[i]], rules); });
  for (const FileId id : added) {
    const StagedFile& file = graph_[id];
    if (!file.elf || !file.elf->is_dynamic()) continue;
    add_library_name(file.name(), id);
    if (!file.elf->soname.empty() && file.elf->soname != file.name()) add_library_name(file.elf->soname, id);
  }
}

std::optional<FileId> StagedPackage::at_path(Area area, const std::string& path) const {
  const auto paths = by_path_.find(area);
  if (paths == by_path_.end()) return std::nullopt;
  const FileId* found = paths->second.find(path);
  return found ? std::optional(*found) : std::nullopt;
}

bool StagedPackage::has_folder(Area area, const std::string& path) const {
  const std::string start = path.empty() ? "" : path + "/";
  return std::ranges::any_of(
      files(), [&](FileId id) { return graph_[id].area == area && graph_[id].path.starts_with(start); });
}

std::optional<FileId> StagedPackage::from_source(const fs::path& real_path) const {
  const auto found = by_source_.find(real_path);
  return found == by_source_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace rockpack
