// Plans a wheel. This file has the order of the passes, and the Draft's functions for adding files.
#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/little_endian.h"
#include "base/values.h"
#include "formats/json.h"
#include "plugins/wheel/draft.h"

namespace rockpack::wheel {
namespace {

// Paths inside site-packages are the same for every Python, so a plan can use any version.
constexpr const char* example_python = "3.11";

// A wheel's plan keeps three of its draft's maps in its state, because they also apply to the wheels that
// need it.
void learn_from_siblings(Draft& draft) {
  for (const sdk::Package& sibling : draft.siblings) {
    const Json state = Json::parse(sibling.state);
    draft.renamed.merge(state.at(0).get<decltype(draft.renamed)>());
    draft.folder_links.merge(state.at(1).get<decltype(draft.folder_links)>());
    draft.stubs.merge(state.at(2).get<decltype(draft.stubs)>());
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
  file.content = entry.content;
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

sdk::File& Draft::make_stub(const std::string& archive_path, const Target& library) {
  const sdk::Provider& real = library.provider;
  stubs[archive_path] = {real.package, real.entry};
  sdk::File& stub = make(archive_path, "");
  stub.stub_for = std::make_shared<sdk::Provider>(real);
  return stub;
}

// A linker cannot use a stub, which defines no symbols, so a linker name becomes a script that names the real
// library. The path can be relative, since the linker looks beside the script first.
sdk::File& Draft::make_linker_script(const std::string& archive_path, const Target& library) {
  const std::string way = path_from(scheme.install_path(archive_path), library.install_path);
  return make(archive_path, fmt::format("{}\nINPUT(\"{}\")\n", linker_script_mark, way));
}

// Programs such as clang++ choose their job by the name that they were started under.
sdk::File& Draft::make_launcher(const std::string& archive_path, const Target& program) {
  const std::string way = path_from(scheme.install_path(archive_path), program.install_path);
  return make(
      archive_path,
      fmt::format("#!/usr/bin/env bash\nexec -a \"$0\" \"$(dirname \"$(readlink -f \"$0\")\")\"/{} \"$@\"\n",
                  shell_word(way)),
      true);
}

Target Draft::target_of(const sdk::File& file, const sdk::Package* owner) const {
  Target target{.provider = {.entry = file.entry.value_or(0), .package = owner ? owner->name : payload.name},
                .install_path = owner ? install_path_of(*owner, file) : file.install_path,
                .content = file.content,
                .executable = file.executable};
  const auto stub = stubs.find(file.archive_path);
  if (stub != stubs.end()) std::tie(target.provider.package, target.provider.entry) = stub->second;
  if (target.provider.package != payload.name) target.provider.kind = sdk::Provider::Kind::sibling;

  // A sibling's plan has no ELF facts, so its files are judged by their first bytes. Some libraries are
  // executable too, so the test for a library comes last and wins.
  const sdk::Elf* elf = !owner && file.entry ? payload.entries[*file.entry].elf.get() : nullptr;
  const std::string start = host.read(file.content, 0, 20);
  const bool is_code =
      elf ? elf->is_dynamic() || elf->kind == sdk::ElfKind::static_executable
          : start.size() == 20 && start.starts_with(ELFMAG) && little_endian_at(start, 18, 2) != EM_AMDGPU;
  if (is_code && file.executable) target.kind = Target::Kind::program;
  if (stub != stubs.end() || (elf && elf->kind == sdk::ElfKind::shared_library) ||
      (is_code && file_name(file.archive_path).find(".so") != std::string::npos))
    target.kind = Target::Kind::library;
  return target;
}

const sdk::Package* Draft::sibling(const std::string& package) const {
  const auto found =
      std::ranges::find_if(siblings, [&](const auto& each) { return is_same_project(each.name, package); });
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

  learn_from_siblings(draft);
  place_entries(draft);
  relocate_interpreters(draft);
  relocate_build_files(draft);
  fill_folder_links(draft);
  add_commands(draft);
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
  package.state = to_json_text(Json::array({draft.renamed, draft.folder_links, draft.stubs}));
  return package;
}

}  // namespace rockpack::wheel
