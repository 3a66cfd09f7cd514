#include "base/text.h"
#include "formats/json.h"
#include "plugins/builtin_support.h"
#include "plugins/conda/archive.h"
#include "plugins/conda/conda.h"

namespace rockpack::conda {
namespace {

void add_licenses(const sdk::Payload& payload, Members& info) {
  const auto add = [&](const std::string& name, sdk::Content content) {
    const std::string path = "info/licenses/" + name;
    info.emplace(path, sdk::Member{path, content});
  };
  for (const sdk::LicenseFile& file : licenses_of(payload)) add(file.name, file.content);
  for (const sdk::Entry& entry : payload.entries) {
    if (entry.area != sdk::Area::dist_info || entry.is_symlink()) continue;
    // Since metadata 2.4 a wheel's licences are in licenses/. Older wheels have them in .dist-info itself.
    if (entry.path.starts_with("licenses/")) {
      add(entry.path.substr(entry.path.find('/') + 1), entry.content);
    } else if (matches_any_glob({"licen[cs]e*", "copying*", "notice*"}, to_lower(entry.path))) {
      add(entry.path, entry.content);
    }
  }
}

}  // namespace

sdk::Artifact write(const sdk::Host& host, const sdk::WriteRequest& request) {
  Contents contents;
  for (const sdk::Member& member : sdk::members_of(request.plan.files)) contents.files[member.path] = member;
  // The plan's state is a JSON object that maps the path of each file in info/ to its text.
  for (const Json state = Json::parse(request.plan.state); const auto& [path, text] : state.items())
    contents.info[path] = {path, host.bytes(text.get<std::string>())};
  read_info(host, contents);
  add_licenses(request.payload, contents.info);
  return pack(host, std::move(contents), request.timestamp);
}

}  // namespace rockpack::conda
