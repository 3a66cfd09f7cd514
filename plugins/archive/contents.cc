// Packing an archive, and reading it again to install it or to give it another version.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/core_metadata.h"
#include "plugins/archive/archive.h"
#include "plugins/archive/label.h"
#include "plugins/builtin_support.h"

namespace rockpack::archives {
namespace {

struct Contents {
  Label label;
  std::vector<sdk::Member> members;  // Their paths do not have the top folder.
};

sdk::Artifact pack(const sdk::Host& host, const Label& label, const std::vector<sdk::Member>& members) {
  return {host.pack(label.is_gzip ? sdk::ArchiveKind::tar_gzip : sdk::ArchiveKind::tar_zstd, members)};
}

// Unpacks into a temporary folder. The first label in the tar is the archive's own, since `plan` puts it
// first. A tar that has no label is refused.
Contents unpack(const sdk::Host& host, sdk::Content archive, const std::string& origin) {
  Contents contents{.members = host.unpack_tar(archive)};
  const std::string labels = std::string(label_folder) + "*.txt";
  const auto found = std::ranges::find_if(contents.members, [&](const sdk::Member& member) {
    return matches_any_glob({labels, "*/" + labels}, member.path);
  });
  if (found == contents.members.end()) {
    throw sdk::Failure({.message = fmt::format("{} is no archive of rockpack's: it has no label in {}",
                                               origin, label_folder),
                        .help = "if a plugin made it, load that with --plugin FILE; otherwise unpack it, and "
                                "give the folder to `rockpack build`"});
  }
  require_small_metadata(found->path, host.size(found->content));
  contents.label = parse_label(host.text(found->content), origin);
  const std::string top = contents.label.archive_path("");
  for (sdk::Member& member : contents.members) {
    if (!member.path.starts_with(top))
      throw Error(fmt::format("{} in {} lies outside its top folder, {}", member.path, origin, top));
    member.path.erase(0, top.size());
  }
  if (found->path != contents.label.install_path())
    throw Error(
        fmt::format("{} has its label at {}, not at {}", origin, found->path, contents.label.install_path()));
  return contents;
}

// Python finds a distribution's version in its METADATA, and some tools in the name of that file's folder.
void restamp_dist_info(const sdk::Host& host, const sdk::RestampRequest& request, const Label& label,
                       sdk::Member& member) {
  constexpr std::string_view folder_end = ".dist-info/";
  const std::string inside = member.path.substr(member.path.find(folder_end) + folder_end.size());
  if (inside == "METADATA")
    member.content =
        host.bytes(restamp_metadata(host.text(member.content), request.version, request.siblings));
  member.path =
      fmt::format("{}/{}/{}", label.site_packages, dist_info_name(label.name, label.version), inside);
}

}  // namespace

sdk::Artifact write(const sdk::Host& host, const sdk::WriteRequest& request) {
  return pack(host, parse_label(request.plan.state, request.plan.file), sdk::members_of(request.plan.files));
}

sdk::Package install(const sdk::Host& host, const sdk::InstallRequest& request) {
  const auto [label, members] = unpack(host, request.content, request.archive);
  sdk::Package package = describe(label);
  for (const sdk::Member& member : host.unpack(members, request.prefix)) {
    package.files.push_back({.archive_path = label.archive_path(member.path),
                             .install_path = member.path,
                             .executable = member.executable,
                             .link_target = member.link_target});
  }
  return package;
}

// The top folder keeps its name even if that contains the old version, since siblings that are not restamped
// with this archive have to unpack into the same folder.
sdk::Restamped restamp(const sdk::Host& host, const sdk::RestampRequest& request) {
  Contents contents = unpack(host, request.content, request.archive);
  const Label label = parse_label(
      restamp_metadata(to_text(contents.label), request.version, request.siblings), request.archive);
  for (sdk::Member& member : contents.members) {
    if (member.path == label.install_path()) {
      member.content = host.bytes(to_text(label));
    } else if (member.path.starts_with(label.site_packages + "/") &&
               is_in_own_dist_info(member.path, label.name)) {
      restamp_dist_info(host, request, label, member);
    } else if (member.link_target.empty()) {
      member.content = restamp_if_version_file(host, request, member.path, member.content);
    }
    member.path = label.archive_path(member.path);
  }
  return {describe(label), pack(host, label, contents.members)};
}

}  // namespace rockpack::archives
