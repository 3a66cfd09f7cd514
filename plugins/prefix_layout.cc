#include "plugins/prefix_layout.h"

#include <algorithm>

#include "formats/wheel_file.h"

namespace rockpack {
namespace {

void note_packaged(const std::vector<sdk::File>& files, std::set<std::string>& packaged) {
  for (const sdk::File& file : files) {
    fs::path path = file.install_path;
    while (!path.empty() && packaged.insert(path).second) path = path.parent_path();
  }
}

const sdk::File* file_of(const sdk::Provider& provider, const PrefixLayout& layout,
                         const std::vector<sdk::Package>& siblings) {
  if (provider.kind == sdk::Provider::Kind::payload) return &layout.files.at(provider.entry);
  const auto sibling =
      std::ranges::find(siblings, normalize_project_name(provider.package), &sdk::Package::name);
  if (provider.kind != sdk::Provider::Kind::sibling || sibling == siblings.end()) return nullptr;
  const auto file = std::ranges::find(sibling->files, std::optional(provider.entry), &sdk::File::entry);
  return file == sibling->files.end() ? nullptr : &*file;
}

// A symlink is unchanged unless its target has moved, as a bundled library does.
void retarget_symlink(const sdk::Entry& entry, PrefixLayout& layout,
                      const std::vector<sdk::Package>& siblings) {
  sdk::File& file = layout.files[entry.index];
  const fs::path folder = fs::path(file.install_path).parent_path();
  if (!entry.resolves_to || layout.packaged.contains((folder / entry.link_target).lexically_normal())) return;
  if (const sdk::File* target = file_of(*entry.resolves_to, layout, siblings))
    file.link_target = fs::path(target->install_path).lexically_relative(folder);
}

}  // namespace

std::string bundled_folder(const sdk::Payload& payload) {
  return "lib/" + normalize_project_name(payload.owner_of_bundled()) + ".libs/";
}

PrefixLayout lay_out_prefix(const sdk::PlanRequest& request,
                            const std::function<std::string(const sdk::Entry&)>& archive_path_of,
                            const std::function<std::string(const std::string&)>& install_path_of) {
  PrefixLayout layout;
  for (const sdk::Entry& entry : request.payload.entries) {
    const std::string unique_name = entry.elf ? entry.elf->unique_name : "";
    fs::path path = archive_path_of(entry);
    if (!unique_name.empty()) path.replace_filename(unique_name);
    layout.files.emplace_back(sdk::place(entry, path, install_path_of(path))).new_soname = unique_name;
  }
  note_packaged(layout.files, layout.packaged);
  for (const sdk::Package& sibling : request.siblings) note_packaged(sibling.files, layout.packaged);
  for (const sdk::Entry& entry : request.payload.entries) {
    if (entry.is_symlink()) retarget_symlink(entry, layout, request.siblings);
    if (!entry.keeps_name || !entry.elf || entry.elf->unique_name.empty()) continue;
    const std::string path = archive_path_of(entry);
    layout.files.push_back(
        {.archive_path = path, .install_path = install_path_of(path), .link_target = entry.elf->unique_name});
  }
  return layout;
}

}  // namespace rockpack
