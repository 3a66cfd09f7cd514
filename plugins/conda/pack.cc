// Packs a .conda. The files are packed before info/, because paths.json needs the digests from that pass.
#include "base/digest.h"
#include "base/text.h"
#include "formats/wheel_file.h"
#include "plugins/conda/archive.h"
#include "plugins/conda/python_target.h"

namespace rockpack::conda {
namespace {

constexpr int most_symlink_hops = 40;

std::vector<sdk::Member> to_list(const Members& members) {
  std::vector<sdk::Member> list;
  list.reserve(members.size());
  for (const auto& [path, member] : members) list.push_back(member);
  return list;
}

// Returns the file that a member finally leads to. That is null for a symlink to a folder or to another
// package's file.
const sdk::Member* follow_symlinks(const Members& files, const sdk::Member* member) {
  for (int hop = 0; hop < most_symlink_hops; ++hop) {
    if (member->link_target.empty()) return member;
    const auto next =
        files.find((fs::path(member->path).parent_path() / member->link_target).lexically_normal());
    if (next == files.end()) return nullptr;
    member = &next->second;
  }
  return nullptr;
}

// Writes RECORD, from which Python's tools learn which files a distribution owns. It has no digests. An
// installed RECORD need not have them, and they are known only after the files, RECORD among them, are
// packed.
std::string record_text(const Contents& contents, const std::string& dist_info) {
  const bool is_noarch = contents.identity.noarch == "python";
  // Any version gives the same relative paths.
  const std::string site_packages =
      is_noarch ? "lib/python3/site-packages" : fs::path(dist_info).parent_path().string();
  std::string text;
  for (const auto& [path, file] : contents.files) {
    const fs::path installed = is_noarch ? noarch_install_path(path, site_packages) : path;
    text += to_record_line({.path = installed.lexically_relative(site_packages)});
  }
  return text;
}

std::vector<ListedPath> list_paths(const sdk::Host& host, const Contents& contents) {
  std::vector<ListedPath> paths;
  for (const auto& [path, file] : contents.files) {
    const auto known = contents.listed.find(path);
    ListedPath& listed =
        paths.emplace_back(known == contents.listed.end() ? ListedPath{.path = path} : known->second);
    listed.kind = file.link_target.empty() ? ListedPath::Kind::file : ListedPath::Kind::symlink;
    // A symlink is listed with the digest and size of its target.
    const sdk::Member* target = follow_symlinks(contents.files, &file);
    listed.sha256 = to_hex(target != nullptr ? target->sha256 : sha256(""));
    listed.size = target != nullptr ? host.size(target->content) : 0;
  }
  return paths;
}

}  // namespace

std::string own_dist_info(const Contents& contents) {
  const std::string pattern =
      "*site-packages/" + normalize_project_name(contents.identity.name, '_') + "-*.dist-info";
  for (const auto& [path, file] : contents.files) {
    if (!path.ends_with(".dist-info/METADATA")) continue;
    if (std::string folder = fs::path(path).parent_path(); matches_glob(pattern, to_lower(folder)))
      return folder;
  }
  return "";
}

sdk::Artifact pack(const sdk::Host& host, Contents contents, int64_t timestamp) {
  if (const std::string dist_info = own_dist_info(contents); !dist_info.empty()) {
    sdk::Member& record = contents.files[dist_info + "/RECORD"];
    record = {dist_info + "/RECORD", host.bytes(record_text(contents, dist_info))};
  }
  const std::string stem = contents.identity.stem();
  rockpack_archive* zip = host.begin(sdk::ArchiveKind::zip_stored);
  host.add(zip, {{"metadata.json", host.bytes(R"({"conda_pkg_format_version": 2})")}});
  // The files come back with the digests that paths.json needs.
  for (const sdk::Member& packed : host.add_tar(zip, "pkg-" + stem + ".tar.zst", to_list(contents.files)))
    contents.files[packed.path] = packed;

  const std::string index =
      index_json(contents.identity, timestamp, host.text(contents.info.at("info/index.json").content));
  std::string names;
  for (const auto& [path, file] : contents.files) names += path + "\n";
  const auto put = [&](const std::string& path, const std::string& text) {
    contents.info[path] = {path, host.bytes(text)};
  };
  put("info/index.json", index);
  put("info/paths.json", paths_json(list_paths(host, contents)));
  put("info/files", names);

  host.add_tar(zip, "info-" + stem + ".tar.zst", to_list(contents.info));
  const sdk::Content archive = host.finish(zip);
  return {archive, index_record(index, to_hex(host.md5(archive)))};
}

}  // namespace rockpack::conda
