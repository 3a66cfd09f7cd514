// A format in C++: Debian packages, and a flat apt repository of them.
#include <algorithm>
#include <filesystem>
#include <rockpack/plugin.hpp>

#include "ar.h"
#include "control.h"

namespace deb {
namespace {

namespace fs = std::filesystem;

std::string folder_of(sdk::Area area, const sdk::Package& package, const sdk::Package& host) {
  if (area == sdk::Area::site_packages) return package.site_packages + "/";
  if (area == sdk::Area::dist_info) return package.site_packages + "/" + package.name + ".dist-info/";
  if (area == sdk::Area::scripts) return "bin/";
  if (area == sdk::Area::headers) return "include/" + package.name + "/";
  if (area == sdk::Area::bundled) return "lib/" + host.name + ".libs/";
  return "";
}

// A path's place in the archive is the same as on the installed system, without the first slash.
std::string under(const std::string& prefix, const std::string& path) {
  return (fs::path(prefix) / path).relative_path();
}

sdk::Package plan(const sdk::Host& host, const sdk::PlanRequest& request) {
  const sdk::Payload& payload = request.payload;
  const std::string prefix = payload.options.text("prefix", "/usr");
  for (const sdk::Package& sibling : request.siblings) {
    if (field(sibling.state, "X-Prefix") == prefix) continue;
    host.error({.message = payload.name + " needs " + sibling.name + ", which has another prefix",
                .help = "give both the same deb option `prefix`"});
  }

  sdk::Package package = describe(control_file(request, prefix));
  for (const sdk::Entry& entry : payload.entries) {
    const std::string path =
        folder_of(entry.area, package, request.host() ? *request.host() : package) + entry.path;
    package.files.push_back(sdk::place(entry, under(prefix, path), path));
  }
  const auto add_licenses = [&](const std::string& folder, const std::vector<sdk::LicenseFile>& files) {
    for (const sdk::LicenseFile& file : files) {
      const std::string path = "share/doc/" + package.name + "/licenses/" + folder + file.name;
      package.files.push_back(
          {.archive_path = under(prefix, path), .install_path = path, .content = file.content});
    }
  };
  add_licenses("", payload.license_files);
  for (const sdk::Origin& origin : payload.origins) add_licenses(origin.name + "/", origin.license_files);
  return package;
}

// dpkg makes no folder that the archive does not list before its files.
std::vector<sdk::Member> with_folders(const std::vector<sdk::Member>& files) {
  std::map<std::string, sdk::Member> by_path;
  for (const sdk::Member& file : files) {
    by_path[file.path] = file;
    for (fs::path folder = fs::path(file.path).parent_path(); !folder.empty(); folder = folder.parent_path())
      by_path.try_emplace(folder, sdk::Member{.path = folder, .is_folder = true});
  }
  std::vector<sdk::Member> members;
  members.reserve(by_path.size());
  for (const auto& [path, member] : by_path) members.push_back(member);
  return members;
}

sdk::Artifact write(const sdk::Host& host, const sdk::WriteRequest& request) {
  const std::string& control = request.plan.state;
  const auto tar = [&](const std::vector<sdk::Member>& members) {
    return host.pack(sdk::ArchiveKind::tar_zstd, members);
  };
  const std::vector<sdk::Member> parts{
      {"debian-binary", host.bytes("2.0\n")},
      {"control.tar.zst", tar({{"control", host.bytes(control)}})},
      {"data.tar.zst", tar(with_folders(sdk::members_of(request.plan.files)))}};
  return {.content = join_ar(host, parts, request.timestamp), .index_record = control};
}

// The verifier's prefix stands for the package's own.
sdk::Package install(const sdk::Host& host, const sdk::InstallRequest& request) {
  const std::vector<sdk::Member> control = host.unpack_tar(find_in_ar(host, request.content, "control.tar"));
  const auto control_file = std::ranges::find(control, "control", &sdk::Member::path);
  if (control_file == control.end()) throw std::runtime_error("the package has no control file");
  sdk::Package package = describe(host.text(control_file->content));

  const std::string root = under(field(package.state, "X-Prefix"), "");
  std::vector<sdk::Member> members = host.unpack_tar(find_in_ar(host, request.content, "data.tar"));
  for (sdk::Member& member : members) {
    const std::string path = member.path.substr(member.path.starts_with(root) ? root.size() : 0);
    package.files.push_back(
        {.archive_path = member.path, .install_path = path, .link_target = member.link_target});
    member.path = path;
  }
  host.unpack(members, request.prefix);
  return package;
}

void index(const sdk::Host& host, const std::vector<sdk::Change>& changes) {
  host.update_page("apt/Packages", "text/plain", [&](const std::optional<std::string>& old_page) {
    return merge_packages_page(old_page.value_or(""), changes);
  });
}

sdk::Format format() {
  using Type = sdk::OptionSpec::Type;
  return {.name = "deb",
          .summary = "Debian packages, for dpkg 1.21.18 or later",
          .suffixes = {".deb"},
          .options = {{"prefix", Type::text, "Where the files go, instead of /usr"},
                      {"maintainer", Type::text, "A name and an address"},
                      {"depends", Type::list, "More dependencies, such as libnuma1 (>= 2.0)"}},
          .plan = plan,
          .write = write,
          .install = install,
          .index = index};
}

}  // namespace
}  // namespace deb

ROCKPACK_EXPORT_FORMAT(deb::format())
