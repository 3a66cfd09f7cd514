#include <algorithm>

#include "base/text.h"
#include "plugins/wheel/draft.h"

namespace rockpack::wheel {
namespace {

// Paths inside site-packages are the same for every Python, so a plan can use any version.
constexpr const char* example_python = "3.11";

void learn_siblings_names(Draft& draft) {
  for (const sdk::Package& sibling : draft.siblings) {
    const std::vector<std::string> names = split(sibling.state, "/");
    for (size_t i = 0; i + 1 < names.size(); i += 2) draft.renamed[names[i]] = names[i + 1];
  }
}

// The wheels of one tree share a folder, and an installer silently overwrites a file that two of them have.
void drop_siblings_files(Draft& draft) {
  std::map<std::string, const sdk::Package*> owners;
  for (const sdk::Package& sibling : draft.siblings) {
    for (const sdk::File& file : sibling.files) owners[draft.install_path_of(sibling, file)] = &sibling;
  }
  std::erase_if(draft.files, [&](const sdk::File& file) {
    const auto owner = owners.find(file.install_path);
    if (owner == owners.end()) return false;
    // A symlink's replacement can be dropped, since the sibling already has a file of that name.
    if (file.entry && !draft.payload.entries[*file.entry].is_symlink()) {
      draft.host.error(
          {.message = draft.payload.name + " and " + owner->second->name + " both have " + file.archive_path,
           .help = "leave it out of one of them with `omit:`"});
    }
    return true;
  });
}

}  // namespace

sdk::File& Draft::place(const sdk::Entry& entry, const std::string& archive_path) {
  sdk::File& file = files.emplace_back(sdk::place(entry, archive_path, scheme.install_path(archive_path)));
  file.link_target.clear();
  // A zip from Windows has no modes.
  file.executable |=
      entry.area == sdk::Area::scripts || (entry.elf && (entry.elf->kind == sdk::ElfKind::executable ||
                                                         entry.elf->kind == sdk::ElfKind::static_executable));
  return file;
}

sdk::File& Draft::make(const std::string& archive_path, std::string_view text, bool executable) {
  return files.emplace_back(
      sdk::File{archive_path, scheme.install_path(archive_path), host.bytes(text), executable});
}

const sdk::Package* Draft::sibling(const std::string& package) const {
  const auto found = std::ranges::find_if(siblings, [&](const sdk::Package& sibling) {
    return normalize_project_name(sibling.name) == normalize_project_name(package);
  });
  return found == siblings.end() ? nullptr : &*found;
}

std::string Draft::install_path_of(const sdk::Package& sibling, const sdk::File& file) const {
  if (!file.install_path.starts_with(sibling.site_packages + "/")) return file.install_path;
  return scheme.site_packages + file.install_path.substr(sibling.site_packages.size());
}

sdk::Package plan(const sdk::Host& host, const sdk::PlanRequest& request) {
  const sdk::Payload& payload = request.payload;
  const WheelName name = choose_name(host, request);
  const std::string tree =
      normalize_project_name(payload.tree_name.empty() ? payload.name : payload.tree_name, '_');
  Draft draft{host, payload, request.siblings, name, Scheme(name, example_python), "_" + tree + "/"};
  draft.files.reserve(payload.entries.size() * 65 / 64);

  learn_siblings_names(draft);
  place_entries(draft);
  add_commands(draft);
  relocate_interpreters(draft);
  relocate_build_files(draft);
  const std::string entry_points = add_cmake_forwarders(draft);
  drop_siblings_files(draft);
  const MailHeaders metadata = add_dist_info(draft, entry_points);

  // The order depends on the paths alone, so that a second repair changes nothing. Metadata goes last.
  const std::string dist_info = draft.scheme.dist_info + "/";
  std::ranges::sort(draft.files, {}, [&](const sdk::File& file) {
    return std::pair<bool, std::string_view>(file.archive_path.starts_with(dist_info), file.archive_path);
  });
  sdk::Package package = describe_package(name, draft.scheme, metadata);
  package.files = std::move(draft.files);
  for (const auto& [full_name, soname] : draft.renamed) package.state += full_name + "/" + soname + "/";
  return package;
}

}  // namespace rockpack::wheel
