#include "base/text.h"
#include "plugins/conda/archive.h"
#include "plugins/conda/conda.h"
#include "plugins/conda/prefix_text.h"

namespace rockpack::conda {
namespace {

void add_licenses(const sdk::Payload& payload, Members& info) {
  const auto add = [&](const std::string& name, sdk::Content content) {
    const std::string path = "info/licenses/" + name;
    info.emplace(path, sdk::Member{path, content});
  };
  for (const sdk::LicenseFile& file : payload.license_files) add(file.name, file.content);
  for (const sdk::Entry& entry : payload.entries) {
    if (entry.area != sdk::Area::dist_info || entry.is_symlink()) continue;
    // Before metadata 2.4 they lay in .dist-info itself.
    if (entry.path.starts_with("licenses/")) {
      add(entry.path.substr(entry.path.find('/') + 1), entry.content);
    } else if (matches_any_glob({"licen[cs]e*", "copying*", "notice*"}, to_lower(entry.path))) {
      add(entry.path, entry.content);
    }
  }
  for (const sdk::Origin& origin : payload.origins) {
    for (const sdk::LicenseFile& file : origin.license_files)
      add("bundled/" + origin.name + "/" + file.name, file.content);
  }
}

}  // namespace

sdk::Artifact write(const sdk::Host& host, const sdk::WriteRequest& request) {
  const Notes notes = parse_notes(request.plan.state);
  Contents contents{.identity = notes.identity};
  for (const sdk::Member& member : sdk::members_of(request.plan.files)) contents.files[member.path] = member;
  for (const std::string& path : notes.placeholder_paths)
    contents.listed[path] = {.path = path, .placeholder = Placeholder{text_placeholder}};
  for (const auto& [path, text] : notes.info_files) contents.info[path] = {path, host.bytes(text)};
  add_licenses(request.payload, contents.info);
  return pack(host, std::move(contents), notes.dist_info, request.timestamp);
}

}  // namespace rockpack::conda
