// Gives a conda package another version. The build string stays the same, so each package can work out its
// siblings' new pins without seeing their archives.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "formats/conda_spec.h"
#include "formats/core_metadata.h"
#include "formats/wheel_file.h"
#include "plugins/builtin_support.h"
#include "plugins/conda/archive.h"
#include "plugins/conda/conda.h"
#include "plugins/conda/match_spec.h"

namespace rockpack::conda {
namespace {

// Moves a spec that pins the old version, or starts at it, to the new one. Other limits stay.
std::string restamp_spec(const std::string& spec, const std::string& old_version,
                         const std::string& new_version) {
  const std::string name = conda_spec_name(spec);
  if (spec == compatible_spec(name, old_version)) return compatible_spec(name, new_version);
  Strings words = split(spec, " ");
  if (words.size() < 2) return spec;
  Strings clauses = split(words[1], ",");
  for (std::string& clause : clauses) {
    const size_t start = std::min(clause.find_first_not_of(">="), clause.size());
    if (clause.substr(start) == old_version) clause.replace(start, std::string::npos, new_version);
  }
  words[1] = join(clauses, ",");
  return join(words, " ");
}

void restamp_info(const sdk::Host& host, Contents& contents, const std::string& version,
                  const Strings& released) {
  Identity& identity = contents.identity;
  const std::string old_version = std::exchange(identity.version, to_conda_version(parse_version(version)));
  const auto change = [&](const std::string& spec) {
    const auto is_it = [&](const std::string& name) { return is_same_project(name, conda_spec_name(spec)); };
    return std::ranges::any_of(released, is_it) ? restamp_spec(spec, old_version, identity.version) : spec;
  };
  for (std::string& spec : identity.depends) spec = change(spec);
  for (std::string& spec : identity.constrains) spec = change(spec);
  if (const auto exports = contents.info.find("info/run_exports.json"); exports != contents.info.end())
    exports->second.content = host.bytes(edit_run_exports_json(host.text(exports->second.content), change));
}

void restamp_dist_info(const sdk::Host& host, Contents& contents, const std::string& version,
                       const Strings& released) {
  const std::string old_folder = own_dist_info(contents);
  if (old_folder.empty()) return;
  sdk::Content& content = contents.files.at(old_folder + "/METADATA").content;
  content = host.bytes(restamp_metadata(host.text(content), version, released));

  const std::string new_folder =
      fs::path(old_folder).replace_filename(dist_info_name(contents.identity.name, version));
  for (auto& [path, file] : std::exchange(contents.files, {})) {
    if (path.starts_with(old_folder + "/")) file.path.replace(0, old_folder.size(), new_folder);
    contents.files[file.path] = file;
  }
}

}  // namespace

sdk::Restamped restamp(const sdk::Host& host, const sdk::RestampRequest& request) {
  Contents contents = unpack(host, request.archive, request.content, "");
  if (const Strings problems = problems_of(host, contents); !problems.empty())
    throw Error({.message = fmt::format("{} is corrupt", request.archive), .notes = problems});
  Strings released = request.siblings;
  released.push_back(contents.identity.name);
  restamp_info(host, contents, request.version, released);
  restamp_dist_info(host, contents, request.version, released);
  for (auto& [path, file] : contents.files)
    if (file.link_target.empty()) file.content = restamp_if_version_file(host, request, path, file.content);
  sdk::Package package = describe(contents.identity);
  return {std::move(package), pack(host, std::move(contents), request.timestamp)};
}

}  // namespace rockpack::conda
