// The same files under another version. The build string stays, so each package can work out its siblings'
// new pins alone.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/conda_spec.h"
#include "formats/core_metadata.h"
#include "formats/requirement.h"
#include "plugins/conda/archive.h"
#include "plugins/conda/conda.h"
#include "plugins/conda/layout.h"
#include "plugins/conda/match_spec.h"

namespace rockpack::conda {
namespace {

class Restamper {
 public:
  Restamper(const sdk::Host& host, const sdk::RestampRequest& request)
      : host_(host),
        request_(request),
        contents_(unpack(host, request.archive, request.content, "")),
        old_version_(contents_.identity.version),
        new_version_(to_conda_version(parse_version(request.version))) {}

  sdk::Restamped run() {
    if (const Strings problems = problems_of(host_, contents_); !problems.empty())
      throw Error({.message = fmt::format("{} is corrupt", request_.archive), .notes = problems});
    restamp_specs();
    const std::string dist_info = restamp_dist_info();
    restamp_version_files();
    sdk::Package package = describe(contents_.identity);
    return {std::move(package), pack(host_, std::move(contents_), dist_info, request_.timestamp)};
  }

 private:
  bool is_in_release(const std::string& name) const {
    const auto same = [&](const std::string& other) {
      return normalize_project_name(other) == normalize_project_name(name);
    };
    return same(contents_.identity.name) || std::ranges::any_of(request_.siblings, same);
  }

  std::string restamp_spec(const std::string& spec) const {
    const std::string name = conda_spec_name(spec);
    if (!is_in_release(name)) return spec;
    if (spec == compatible_spec(name, old_version_)) return compatible_spec(name, new_version_);
    Strings words = split(spec, " ");
    if (words.size() < 2) return spec;
    Strings clauses = split(words[1], ",");
    for (std::string& clause : clauses) {
      const size_t start = std::min(clause.find_first_not_of(">="), clause.size());
      if (clause.substr(start) == old_version_) clause.replace(start, std::string::npos, new_version_);
    }
    words[1] = join(clauses, ",");
    return join(words, " ");
  }

  void restamp_specs() {
    Identity& identity = contents_.identity;
    identity.version = new_version_;
    for (std::string& spec : identity.depends) spec = restamp_spec(spec);
    for (std::string& spec : identity.constrains) spec = restamp_spec(spec);
    if (const auto exports = contents_.info.find("info/run_exports.json"); exports != contents_.info.end()) {
      sdk::Content& content = exports->second.content;
      content = host_.bytes(edit_run_exports_json(
          host_.text(content), [&](const std::string& spec) { return restamp_spec(spec); }));
    }
  }

  std::string restamp_requirement(const std::string& line) const {
    Requirement requirement = parse_requirement(line);
    if (!is_in_release(requirement.name)) return line;
    for (Specifier& specifier : requirement.specifiers) {
      if (specifier.comparison == "==" &&
          try_parse_version(specifier.version) == try_parse_version(old_version_))
        specifier.version = normalize_version(request_.version);
    }
    return to_string(requirement);
  }

  void move_file(const std::string& from, const std::string& to) {
    sdk::Member member = std::move(contents_.files.extract(from).mapped());
    contents_.listed.erase(from);
    member.path = to;
    contents_.files[to] = std::move(member);
  }

  // Returns the new path of the package's own .dist-info, or "" if it has none.
  std::string restamp_dist_info() {
    const std::string name = normalize_project_name(contents_.identity.name, '_');
    const auto metadata_file = std::ranges::find_if(contents_.files, [&](const auto& file) {
      return matches_glob(fmt::format("*site-packages/{}-*.dist-info/metadata", name), to_lower(file.first));
    });
    if (metadata_file == contents_.files.end()) return "";
    MailHeaders metadata(host_.text(metadata_file->second.content));
    metadata.set("Version", normalize_version(request_.version));
    metadata.edit("Requires-Dist", [&](const std::string& line) { return restamp_requirement(line); });
    metadata_file->second.content = host_.bytes(metadata.text());

    const fs::path old_folder = fs::path(metadata_file->first).parent_path();
    std::string new_folder = old_folder.parent_path() / dist_info_name(name, request_.version);
    Strings inside;
    for (const auto& [path, file] : contents_.files) {
      if (path.starts_with(old_folder.string() + "/")) inside.push_back(path);
    }
    for (const std::string& path : inside)
      move_file(path, new_folder + path.substr(old_folder.string().size()));
    return new_folder;
  }

  // One glob serves both formats, so it also matches the path that a file has in a wheel.
  bool is_version_file(const std::string& path) const {
    if (path.find(".dist-info/") != std::string::npos) return false;
    constexpr std::string_view folder = "site-packages/";
    const size_t start = path.find(folder);
    return matches_any_glob(request_.version_files, path) ||
           (start != std::string::npos &&
            matches_any_glob(request_.version_files, path.substr(start + folder.size())));
  }

  void restamp_version_files() {
    for (auto& [path, file] : contents_.files) {
      if (!file.link_target.empty() || !is_version_file(path)) continue;
      // A wide glob can match a native file, which must stay as it was tested.
      if (host_.read(file.content, 0, 4096).find('\0') != std::string::npos) continue;
      file.content =
          host_.bytes(replace_all(host_.text(file.content), request_.old_version, request_.version));
    }
  }

  const sdk::Host& host_;
  const sdk::RestampRequest& request_;
  Contents contents_;
  std::string old_version_;
  std::string new_version_;
};

}  // namespace

sdk::Restamped restamp(const sdk::Host& host, const sdk::RestampRequest& request) {
  return Restamper(host, request).run();
}

}  // namespace rockpack::conda
