// The same files under another version. The build string stays, so each package can work out its siblings'
// new pins alone.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/conda_spec.h"
#include "formats/core_metadata.h"
#include "formats/wheel_file.h"
#include "plugins/conda/archive.h"
#include "plugins/conda/conda.h"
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
        new_version_(to_conda_version(parse_version(request.version))) {
    released_.push_back(contents_.identity.name);
  }

  sdk::Restamped run() {
    if (const Strings problems = problems_of(host_, contents_); !problems.empty())
      throw Error({.message = fmt::format("{} is corrupt", request_.archive), .notes = problems});
    restamp_specs();
    restamp_dist_info();
    restamp_version_files();
    sdk::Package package = describe(contents_.identity);
    return {std::move(package), pack(host_, std::move(contents_), request_.timestamp)};
  }

 private:
  std::string restamp_spec(const std::string& spec) const {
    const std::string name = conda_spec_name(spec);
    if (std::ranges::none_of(released_, [&](const std::string& each) { return is_same_project(each, name); }))
      return spec;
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

  void restamp_dist_info() {
    const std::string old_folder = own_dist_info(contents_);
    if (old_folder.empty()) return;
    sdk::Content& content = contents_.files.at(old_folder + "/METADATA").content;
    MailHeaders metadata(host_.text(content));
    restamp_metadata(metadata, request_.version, released_);
    content = host_.bytes(metadata.text());

    const std::string new_folder =
        fs::path(old_folder).replace_filename(dist_info_name(contents_.identity.name, request_.version));
    Members files;
    for (auto& [path, file] : contents_.files) {
      if (path.starts_with(old_folder + "/")) file.path.replace(0, old_folder.size(), new_folder);
      files[file.path] = file;
    }
    contents_.files = std::move(files);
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
          host_.bytes(replace_whole(host_.text(file.content), request_.old_version, request_.version));
    }
  }

  const sdk::Host& host_;
  const sdk::RestampRequest& request_;
  Contents contents_;
  std::string old_version_;
  std::string new_version_;
  Strings released_ = request_.siblings;  // And the package itself.
};

}  // namespace

sdk::Restamped restamp(const sdk::Host& host, const sdk::RestampRequest& request) {
  return Restamper(host, request).run();
}

}  // namespace rockpack::conda
