#include "core/stage/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/glob.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/stage/disk_files.h"

namespace rockpack {
namespace {

Area area_of_scheme(const std::string& scheme, const std::string& member, const fs::path& wheel) {
  if (scheme == "purelib" || scheme == "platlib") return Area::site_packages;
  if (scheme == "scripts") return Area::scripts;
  if (scheme == "headers") return Area::headers;
  if (scheme == "data") return Area::data;
  throw Error(
      Diagnostic{.message = fmt::format("{}: no installer knows where {} goes", wheel.string(), member),
                 .notes = {"a .data folder holds purelib, platlib, scripts, headers and data"}});
}

StagedFile file_for(const ZipMember& member, const WheelFile& wheel, const fs::path& archive) {
  StagedFile file{.area = Area::site_packages, .path = member.path, .executable = member.executable};
  if (member.path.starts_with(wheel.dist_info + "/")) {
    file.area = Area::dist_info;
    file.path.erase(0, wheel.dist_info.size() + 1);
  } else if (member.path.starts_with(wheel.data_folder + "/")) {
    const std::string inside = member.path.substr(wheel.data_folder.size() + 1);
    const size_t slash = inside.find('/');
    file.area =
        area_of_scheme(slash == std::string::npos ? "" : inside.substr(0, slash), member.path, archive);
    file.path = inside.substr(slash + 1);
  }
  if (member.symlink) {
    file.link_target = member.content.text();
  } else {
    file.content = member.content;
  }
  return file;
}

// A file goes into a destination that ends in a slash or is a usual folder such as bin. Any other destination
// becomes the file's own path.
bool names_a_folder(const std::string& destination) {
  constexpr std::array usual_folders{"",      ".",       "bin",     "sbin",  "lib",
                                     "lib64", "libexec", "include", "share", "etc"};
  return destination.ends_with('/') || std::ranges::count(usual_folders, destination) > 0;
}

// `make install DESTDIR=stage` leaves files under stage/opt/tool whose text says /opt/tool. That is a build
// prefix too, and the pkg-config files reveal it.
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

// Works out the build's prefix from a mapping. If install/lib is mapped to lib, or install to the top, the
// prefix was install.
std::optional<fs::path> prefix_of(const fs::path& folder, const fs::path& destination) {
  const std::string whole = (fs::absolute(folder) / "").lexically_normal();
  const std::string ending = ("/" / destination / "").lexically_normal();
  if (!whole.ends_with(ending)) return std::nullopt;
  return whole.substr(0, whole.size() - ending.size());
}

// A destination in one of a wheel's own folders is meant to lie beside the modules there.
Area area_of(const std::string& destination, const StagedPackage& package) {
  const std::string path = inside_package(destination);
  const bool is_in_wheel =
      !path.empty() && package.has_folder(Area::site_packages, path.substr(0, path.find('/')));
  return is_in_wheel ? Area::site_packages : Area::prefix;
}

void add_mapping(StagedPackage& package, const FileMapping& mapping) {
  const Area area = area_of(mapping.destination, package);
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
    const bool is_folder_there =
        names_a_folder(mapping.destination) ||
        (area == Area::site_packages && package.has_folder(area, inside_package(path)));
    if (!is_literal || (!is_folder && is_folder_there)) path /= source.filename();
    add_from_disk(package, source, area, path, {}, Symlinks::keep);
    if (!is_folder) continue;
    for (const fs::path& spelling : {source, fs::canonical(source)}) {
      if (const std::optional<fs::path> prefix = prefix_of(spelling, path); prefix && !prefix->empty()) {
        add_build_prefix(package.payload(), *prefix);
        add_configured_prefix(package.payload(), *prefix);
      }
    }
  }
}

}  // namespace

void add_wheel(StagedPackage& package) {
  PackageConfig& config = package.payload().config;
  const WheelFile wheel = read_wheel(config.wheel);
  if (!wheel.record_problems.empty()) {
    constexpr size_t most_shown = 10;
    std::vector<std::string> notes = wheel.record_problems;
    notes.resize(std::min(notes.size(), most_shown));
    throw Error(
        Diagnostic{.message = config.wheel.string() + " does not match its RECORD",
                   .notes = notes,
                   .help = "build it again; after changing a wheel by hand, `wheel pack` rewrites RECORD"});
  }
  package.payload().wheel.emplace(wheel.name);
  config.name = wheel.name.name;
  config.version = wheel.name.version;
  for (const ZipMember& member : wheel.members) {
    StagedFile file = file_for(member, wheel, config.wheel);
    // RECORD is written anew, so its signatures would no longer hold.
    const bool is_record =
        file.area == Area::dist_info && (file.path == "RECORD" || file.path.starts_with("RECORD."));
    if (!is_record && !matches_any_glob(config.omit, member.path)) package.add(std::move(file));
  }
}

void add_mapped_files(StagedPackage& package) {
  for (const FileMapping& mapping : package.config().files) add_mapping(package, mapping);
}

void add_build_prefix(Payload& payload, const fs::path& folder) {
  std::string prefix = folder.lexically_normal();
  while (prefix.ends_with('/')) prefix.pop_back();
  // /usr is never a build prefix. A text file that names it means the /usr of the user's machine.
  if (!prefix.empty() && prefix != "/usr") add_once(payload.build_prefixes, prefix);
}

}  // namespace rockpack
