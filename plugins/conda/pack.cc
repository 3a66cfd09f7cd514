#include <algorithm>

#include "formats/digest.h"
#include "formats/wheel_file.h"
#include "plugins/conda/archive.h"
#include "plugins/conda/python_target.h"

namespace rockpack::conda {
namespace {

constexpr int most_link_hops = 40;

std::vector<sdk::Member> to_list(const Members& members) {
  std::vector<sdk::Member> list;
  list.reserve(members.size());
  for (const auto& [path, member] : members) list.push_back(member);
  return list;
}

// Null for a link to a folder or to another package's file.
const sdk::Member* follow_links(const Members& files, const sdk::Member* member) {
  for (int hop = 0; hop < most_link_hops; ++hop) {
    if (member->link_target.empty()) return member;
    const auto next =
        files.find((fs::path(member->path).parent_path() / member->link_target).lexically_normal());
    if (next == files.end()) return nullptr;
    member = &next->second;
  }
  return nullptr;
}

// Python's tools learn from it which files a distribution owns.
std::string record_text(const sdk::Host& host, const Contents& contents, const std::string& dist_info) {
  const fs::path archive_root = fs::path(dist_info).parent_path();
  const bool is_noarch = contents.identity.noarch == "python";
  // Any version gives the same relative paths.
  const std::string site_packages = is_noarch ? "lib/python3/site-packages" : archive_root.string();
  std::string text;
  for (const auto& [path, file] : contents.files) {
    RecordRow row{.path = fs::path(is_noarch ? noarch_install_path(path, site_packages) : path)
                              .lexically_relative(site_packages)};
    const auto listed = contents.listed.find(path);
    const bool changes_on_install = listed != contents.listed.end() && listed->second.placeholder;
    if (file.link_target.empty() && !changes_on_install) {
      row.digest = file.sha256;
      row.size = host.size(file.content);
    }
    text += to_record_line(row);
  }
  return text + to_record_line({.path = fs::path(dist_info).filename() / "RECORD"});
}

std::vector<ListedPath> list_paths(const sdk::Host& host, const Contents& contents) {
  std::vector<ListedPath> paths;
  for (const auto& [path, file] : contents.files) {
    const auto known = contents.listed.find(path);
    ListedPath& listed =
        paths.emplace_back(known == contents.listed.end() ? ListedPath{.path = path} : known->second);
    listed.kind = file.link_target.empty() ? ListedPath::Kind::file : ListedPath::Kind::symlink;
    // A link carries the digest and size of its target.
    const sdk::Member* target = follow_links(contents.files, &file);
    listed.sha256 = to_hex(target != nullptr ? target->sha256 : sha256(""));
    listed.size = target != nullptr ? host.size(target->content) : 0;
  }
  for (const auto& [path, listed] : contents.listed) {
    if (listed.kind == ListedPath::Kind::folder) paths.push_back(listed);
  }
  return paths;
}

// Fills in the digests of the files.
sdk::Content pack_files(const sdk::Host& host, Contents& contents, const std::string& dist_info) {
  rockpack_archive* tar = host.begin(sdk::ArchiveKind::tar_zstd);
  const auto add = [&](const std::vector<sdk::Member>& members) {
    for (const sdk::Member& packed : host.add(tar, members)) contents.files[packed.path] = packed;
  };
  const std::string record = dist_info + "/RECORD";
  contents.files.erase(record);
  add(to_list(contents.files));
  if (!dist_info.empty()) add({{record, host.bytes(record_text(host, contents, dist_info))}});
  return host.finish(tar);
}

}  // namespace

sdk::Artifact pack(const sdk::Host& host, Contents contents, const std::string& dist_info,
                   int64_t timestamp) {
  const sdk::Content files = pack_files(host, contents, dist_info);

  const auto old_index = contents.info.find("info/index.json");
  const std::string index =
      index_json(contents.identity, timestamp,
                 old_index == contents.info.end() ? "{}" : host.text(old_index->second.content));
  std::string names;
  for (const auto& [path, file] : contents.files) names += path + "\n";
  const auto put = [&](const std::string& path, const std::string& text) {
    contents.info[path] = {path, host.bytes(text)};
  };
  put("info/index.json", index);
  put("info/paths.json", paths_json(list_paths(host, contents)));
  put("info/files", names);

  const std::string stem = contents.identity.stem();
  const sdk::Content archive = host.pack(
      sdk::ArchiveKind::zip_stored,
      {{"metadata.json", host.bytes(R"({"conda_pkg_format_version": 2})")},
       {"pkg-" + stem + ".tar.zst", files},
       {"info-" + stem + ".tar.zst", host.pack(sdk::ArchiveKind::tar_zstd, to_list(contents.info))}});
  return {archive, index_record(index, to_hex(host.md5(archive)))};
}

}  // namespace rockpack::conda
