#include "plugins/builtin_support.h"

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "formats/absolute_paths.h"
#include "formats/core_metadata.h"
#include "formats/manylinux.h"
#include "formats/platform.h"
#include "formats/requirement.h"

namespace rockpack {
namespace {

bool comes_from_system(const sdk::Entry& entry, const std::string& library) {
  const auto used = std::ranges::find(entry.links, library, &sdk::Link::name);
  return used == entry.links.end() || used->provider.kind == sdk::Provider::Kind::platform;
}

// The config has one list of globs for all formats. So a glob is also tried on the part of the path below
// site-packages, which is the path that the file has in a wheel.
bool is_version_file(const std::string& path, const sdk::Strings& globs) {
  if (path.find(".dist-info/") != std::string::npos) return false;
  constexpr std::string_view folder = "site-packages/";
  const size_t start = path.find(folder);
  return matches_any_glob(globs, path) ||
         (start != std::string::npos && matches_any_glob(globs, path.substr(start + folder.size())));
}

}  // namespace

std::vector<sdk::LicenseFile> licenses_of(const sdk::Payload& payload) {
  std::vector<sdk::LicenseFile> all = payload.license_files;
  for (const sdk::Origin& origin : payload.origins)
    for (const sdk::LicenseFile& file : origin.license_files)
      all.push_back({"bundled/" + origin.name + "/" + file.name, file.content});
  return all;
}

std::string installed_text(const sdk::Host& host, const sdk::Payload& payload, const std::string& name) {
  for (const sdk::Entry& entry : payload.entries) {
    if (!payload.wheel.empty() || !entry.path.ends_with(".dist-info/" + name) ||
        !is_in_own_dist_info(entry.path, payload.name))
      continue;
    require_small_metadata(entry.path, host.size(entry.content));
    return host.text(entry.content);
  }
  return "";
}

std::string dist_info_text(const sdk::Host& host, const sdk::Payload& payload, const std::string& name) {
  for (const sdk::Entry& entry : payload.entries)
    if (entry.area == sdk::Area::dist_info && entry.path == name) return host.text(entry.content);
  return installed_text(host, payload, name);
}

sdk::Content restated_metadata(const sdk::Host& host, const sdk::Payload& payload, sdk::Content original) {
  MailHeaders metadata(host.text(original));
  metadata.edit("Name", [&](const std::string& name) {
    return is_same_project(name, payload.name) ? name : payload.name;
  });
  metadata.edit("Version", [&](const std::string&) { return normalize_version(payload.version); });
  return host.bytes(metadata.text());
}

sdk::Strings names_required(const sdk::Strings& requirements, const std::string& architecture,
                            const PythonAbi& python) {
  MarkerEnvironment environment;
  if (!architecture.empty()) environment.machine = architecture;
  if (const auto oldest = python.oldest()) environment.python_version = oldest->number();
  sdk::Strings names;
  for (const std::string& line : requirements) {
    const Requirement requirement = parse_requirement(line);
    if (applies(requirement, environment)) add_once(names, normalize_project_name(requirement.name));
  }
  return names;
}

std::string glibc_floor(const sdk::Payload& payload) {
  std::vector<NativeFile> files;
  for (const sdk::Entry& entry : payload.entries) {
    if (!entry.elf || !entry.elf->is_dynamic()) continue;
    const auto is_from_system = [&](const std::string& library) { return comes_from_system(entry, library); };
    NativeFile& file =
        files.emplace_back(native_file(entry.path, *entry.elf, std::vector<sdk::Symbol>(), is_from_system));
    // Only symbol versions say anything about glibc.
    file.needed.clear();
    file.x86_isa_needed = 0;
  }
  if (files.empty()) return "";
  const PlatformNeeds needs = platform_needs(files, payload.architecture);
  const Platform tagged = parse_platform(needs.tag);
  return tagged.libc_version > parse_major_minor(needs.glibc).value_or(MajorMinor()) ? tagged.glibc()
                                                                                     : needs.glibc;
}

std::string gpu_label(const std::string& gpu) {
  sdk::Strings parts = split(gpu, ":");
  for (std::string& part : parts) {
    if (part.ends_with('+') || part.ends_with('-'))
      part.replace(part.size() - 1, 1, part.ends_with('+') ? "on" : "off");
  }
  return replace_all(join(parts, "_"), "-", "_");
}

bool is_build_file(const std::string& path) { return path.ends_with(".cmake") || path.ends_with(".pc"); }

std::string relocate_build_file(std::string text, const std::string& path, const std::string& tree,
                                const sdk::Payload& payload) {
  const std::string folder = path.ends_with(".cmake") ? "${CMAKE_CURRENT_LIST_DIR}/" : "${pcfiledir}/";
  const std::string way =
      fs::path("/" + plain_path(tree)).lexically_relative(fs::path("/" + path).parent_path());
  return replace_prefixes(std::move(text), payload.build_prefixes, folder + way,
                          [](const auto&) { return true; });
}

sdk::Content restamp_if_version_file(const sdk::Host& host, const sdk::RestampRequest& request,
                                     const std::string& path, sdk::Content content) {
  if (!is_version_file(path, request.version_files)) return content;
  // A wide glob can match a native file, which must stay as it was tested.
  if (host.read(content, 0, 4096).find('\0') != std::string::npos) return content;
  return host.bytes(replace_whole(host.text(content), request.old_version, request.version));
}

}  // namespace rockpack
