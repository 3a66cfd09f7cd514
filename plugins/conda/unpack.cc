// Reads any .conda or .tar.bz2, including those of other tools, and compares its files with its own list of
// them.
#include <fmt/core.h>

#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "plugins/conda/archive.h"
#include "plugins/conda/prefix_text.h"

namespace rockpack::conda {
namespace {

std::vector<sdk::Content> tars_of(const sdk::Host& host, const std::string& archive, sdk::Content content) {
  if (!archive.ends_with(".conda")) return {content};
  const std::vector<sdk::Member> members = host.read_zip(archive);
  std::vector<sdk::Content> tars;
  for (const std::string pattern : {"pkg-*.tar.zst", "info-*.tar.zst"}) {
    const size_t before = tars.size();
    for (const sdk::Member& member : members) {
      if (matches_glob(pattern, member.path)) tars.push_back(member.content);
    }
    if (tars.size() != before + 1)
      throw Error(fmt::format("{} is not a conda package: it must hold exactly one {}", archive, pattern));
  }
  return tars;
}

std::optional<std::string> info_text(const sdk::Host& host, const Contents& contents,
                                     const std::string& name) {
  const auto found = contents.info.find("info/" + name);
  if (found == contents.info.end() || !found->second.link_target.empty()) return std::nullopt;
  return host.text(found->second.content);
}

// Older packages have no paths.json. They list their files in info/files, and their placeholders in
// info/has_prefix, whose lines are "path" or "placeholder mode path".
std::vector<ListedPath> read_old_lists(const Contents& contents, const std::string& files,
                                       const std::string& has_prefix) {
  std::map<std::string, Placeholder> placeholders;
  for (const std::string& line : split(replace_all(has_prefix, "\"", ""), "\r\n")) {
    const Strings words = split(line, " ");
    if (words.size() >= 3 && (words[1] == "text" || words[1] == "binary")) {
      placeholders[join({words.begin() + 2, words.end()}, " ")] = {words[0], words[1] == "binary"};
    } else {
      placeholders[line] = {text_placeholder};
    }
  }
  std::vector<ListedPath> paths;
  for (const std::string& path : split(files, "\r\n")) {
    ListedPath& listed = paths.emplace_back(ListedPath{.path = path});
    if (contents.files.contains(path) && !contents.files.at(path).link_target.empty())
      listed.kind = ListedPath::Kind::symlink;
    if (placeholders.contains(path)) listed.placeholder = placeholders[path];
  }
  return paths;
}

std::string problem_with(const sdk::Host& host, const ListedPath& listed, const sdk::Member& file) {
  const bool is_symlink = !file.link_target.empty();
  if (is_symlink != (listed.kind == ListedPath::Kind::symlink))
    return is_symlink ? "is a symlink, but paths.json lists a file"
                      : "is a file, but paths.json lists a symlink";
  // Builders do not agree on what a symlink's digest and size are.
  if (is_symlink) return "";
  if (listed.size && *listed.size != host.size(file.content))
    return fmt::format("has {} bytes, but paths.json says {}", host.size(file.content), *listed.size);
  if (!listed.sha256.empty() && to_lower(listed.sha256) != to_hex(file.sha256))
    return "does not have the SHA-256 that paths.json gives";
  return "";
}

}  // namespace

void read_info(const sdk::Host& host, Contents& contents) {
  for (const auto& [path, file] : contents.info)
    if (fs::path(path).parent_path() == "info") require_small_metadata(path, host.size(file.content));
  const auto index = info_text(host, contents, "index.json");
  if (!index) throw Error("it has no info/index.json");
  contents.identity = parse_index_json(*index);
  const auto paths = info_text(host, contents, "paths.json");
  const std::vector<ListedPath> listed =
      paths ? parse_paths_json(*paths)
            : read_old_lists(contents, info_text(host, contents, "files").value_or(""),
                             info_text(host, contents, "has_prefix").value_or(""));
  for (const ListedPath& each : listed) {
    if (!is_contained_path(each.path))
      throw Error(fmt::format("it lists {}, which is outside the prefix", each.path));
    if (!each.path.starts_with("info/")) contents.listed[each.path] = each;
  }
}

Contents unpack(const sdk::Host& host, const std::string& archive, sdk::Content content,
                const std::string& folder) {
  Contents contents;
  // Some builders put info/licenses among the files, so members are classified by path, not by which tar has
  // them.
  for (const sdk::Content tar : tars_of(host, archive, content)) {
    for (const sdk::Member& member : host.unpack_tar(tar, folder))
      (member.path.starts_with("info/") ? contents.info : contents.files)[member.path] = member;
  }
  try {
    read_info(host, contents);
  } catch (const Error& error) {
    throw Error(fmt::format("{} is not a valid conda package: {}", archive, error.what()));
  }
  return contents;
}

Strings problems_of(const sdk::Host& host, const Contents& contents) {
  Strings problems;
  for (const auto& [path, listed] : contents.listed) {
    if (listed.kind == ListedPath::Kind::folder) continue;
    const auto file = contents.files.find(path);
    const std::string problem = file == contents.files.end() ? "is listed in paths.json, but is absent"
                                                             : problem_with(host, listed, file->second);
    if (!problem.empty()) problems.push_back(fmt::format("{} {}", path, problem));
  }
  for (const auto& [path, file] : contents.files) {
    if (!contents.listed.contains(path))
      problems.push_back(path + " is not listed in paths.json, so conda does not install it");
  }
  return problems;
}

}  // namespace rockpack::conda
