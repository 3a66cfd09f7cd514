#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/glob.h"
#include "base/text.h"
#include "core/rocm/libraries.h"
#include "core/stage/disk_files.h"
#include "core/stage/inputs.h"

namespace rockpack {
namespace {

bool names_a_folder(const std::string& destination) {
  constexpr std::array usual_folders{"",      ".",       "bin",     "sbin",  "lib",
                                     "lib64", "libexec", "include", "share", "etc"};
  return destination.ends_with('/') || std::ranges::count(usual_folders, destination) > 0;
}

void add_build_prefix(Payload& payload, const fs::path& folder) {
  std::string prefix = folder.lexically_normal();
  while (prefix.ends_with('/')) prefix.pop_back();
  // Where a text file says /usr, it means the user's.
  if (prefix.empty() || prefix == "/usr" || std::ranges::count(payload.build_prefixes, prefix) > 0) return;
  payload.build_prefixes.push_back(prefix);
}

// `make install DESTDIR=stage` leaves files under stage/opt/tool that say /opt/tool.
void add_configured_prefix(Payload& payload, const fs::path& folder) {
  constexpr std::string_view key = "prefix=";
  for (const fs::path& file : expand_glob(folder / "*/pkgconfig/*.pc")) {
    if (!fs::is_regular_file(file)) continue;
    for (const std::string& line : split(Content::of_file(file).text(), "\r\n")) {
      const std::string prefix = line.starts_with(key) ? line.substr(key.size()) : "";
      if (prefix.starts_with('/') && folder.string().ends_with(prefix)) add_build_prefix(payload, prefix);
    }
  }
}

// Where install/lib goes to lib, or install goes to the top, the build's prefix was install.
std::optional<fs::path> prefix_of(const fs::path& folder, const fs::path& destination) {
  const std::string whole = (fs::absolute(folder) / "").lexically_normal();
  const std::string ending = ("/" / destination / "").lexically_normal();
  if (!whole.ends_with(ending)) return std::nullopt;
  return whole.substr(0, whole.size() - ending.size());
}

void add_mapping(StagedPackage& package, const FileMapping& mapping) {
  const std::vector<fs::path> matches = expand_glob(mapping.source);
  if (matches.empty()) {
    throw Error(
        Diagnostic{.message = fmt::format("{}: there is no {}", package.name(), mapping.source.string()),
                   .help = "paths under `files:` count from the config's folder"});
  }
  const bool is_literal = fs::exists(fs::symlink_status(mapping.source));
  for (const fs::path& source : matches) {
    std::error_code leads_nowhere;
    const bool is_folder = fs::is_directory(source, leads_nowhere);
    fs::path path = mapping.destination;
    if (!is_literal || (!is_folder && names_a_folder(mapping.destination))) path /= source.filename();
    add_from_disk(package, source, Area::prefix, path, {}, Symlinks::keep);
    if (!is_folder) continue;
    for (const fs::path& spelling : {source, fs::canonical(source)}) {
      if (const std::optional<fs::path> prefix = prefix_of(spelling, path); prefix && !prefix->empty()) {
        add_build_prefix(package.payload(), *prefix);
        add_configured_prefix(package.payload(), *prefix);
      }
    }
  }
}

// A library's link name, such as libfoo.so, is a symlink that only the linker uses.
bool is_link_name(const fs::path& file) { return file.extension() == ".so" && fs::is_symlink(file); }

void add_component(StagedPackage& package, const std::string& name, const RocmTree& tree,
                   const Rules& rules) {
  const ComponentRule rule = find_component(name, rules);
  const bool devel = is_devel_component(name);
  std::vector<fs::path> libraries;
  for (const std::string& pattern : rule.libraries)
    std::ranges::move(children_matching(tree.library_folder(), pattern), std::back_inserter(libraries));
  std::vector<fs::path> files;
  std::ranges::copy_if(libraries, std::back_inserter(files),
                       [&](const fs::path& library) { return is_link_name(library) == devel; });
  for (const std::string& pattern : devel ? rule.devel : rule.files)
    std::ranges::move(tree.expand(pattern), std::back_inserter(files));
  // A runtime's tree may have the CMake files too, so the rule's first path, its headers, is the test.
  const bool lacks_headers = devel && !rule.devel.empty() && tree.expand(rule.devel.front()).empty();
  if (files.empty() || lacks_headers || (libraries.empty() && !rule.libraries.empty())) {
    throw Error(Diagnostic{
        .message =
            fmt::format("{}: the ROCm tree at {} has no {}", package.name(), tree.root().string(), name),
        .notes = {"looked for " + (lacks_headers ? rule.devel.front() : join(rule.libraries, ", "))},
        .help = "install it there, or name another tree with --rocm"});
  }
  for (const fs::path& file : files)
    add_from_disk(package, file, Area::prefix, file.lexically_relative(tree.root()), {}, Symlinks::keep);
}

}  // namespace

void add_mapped_files(StagedPackage& package) {
  for (const FileMapping& mapping : package.config().files) add_mapping(package, mapping);
}

void add_components(StagedPackage& package, const RocmTree& tree, const Rules& rules) {
  const std::vector<std::string>& names = package.config().components;
  for (const std::string& name : names) add_component(package, name, tree, rules);
  package.payload().role = std::ranges::all_of(names, is_devel_component) ? Role::devel : Role::runtime;
  add_build_prefix(package.payload(), tree.root());
  add_build_prefix(package.payload(), fs::canonical(tree.root()));
}

}  // namespace rockpack
