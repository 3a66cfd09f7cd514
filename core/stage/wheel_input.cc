#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "core/stage/inputs.h"

namespace rockpack {
namespace {

Area area_of_scheme(const std::string& scheme, const std::string& member, const fs::path& wheel) {
  if (scheme == "purelib" || scheme == "platlib") return Area::site_packages;
  if (scheme == "scripts") return Area::scripts;
  if (scheme == "headers") return Area::headers;
  if (scheme == "data") return Area::data;
  throw Error(
      Diagnostic{.message = fmt::format("{}: no installer knows where {} goes", wheel.string(), member),
                 .notes = {"a .data folder holds purelib, platlib, scripts, headers and data"}});
}

StagedFile file_for(const ZipMember& member, const WheelFile& wheel, const fs::path& archive) {
  StagedFile file{.area = Area::site_packages, .path = member.path, .executable = member.executable};
  if (member.path.starts_with(wheel.dist_info + "/")) {
    file.area = Area::dist_info;
    file.path.erase(0, wheel.dist_info.size() + 1);
  } else if (member.path.starts_with(wheel.data_folder + "/")) {
    const std::string inside = member.path.substr(wheel.data_folder.size() + 1);
    const size_t slash = inside.find('/');
    file.area =
        area_of_scheme(slash == std::string::npos ? "" : inside.substr(0, slash), member.path, archive);
    file.path = inside.substr(slash + 1);
  }
  if (member.symlink) {
    file.link_target = member.content.text();
  } else {
    file.content = member.content;
  }
  return file;
}

}  // namespace

void add_wheel(StagedPackage& package) {
  PackageConfig& config = package.payload().config;
  const WheelFile wheel = read_wheel(config.wheel);
  if (!wheel.record_problems.empty()) {
    constexpr size_t most_shown = 10;
    std::vector<std::string> notes = wheel.record_problems;
    notes.resize(std::min(notes.size(), most_shown));
    throw Error(
        Diagnostic{.message = config.wheel.string() + " does not match its RECORD",
                   .notes = notes,
                   .help = "build it again; after changing a wheel by hand, `wheel pack` rewrites RECORD"});
  }
  package.payload().wheel.emplace(wheel.name);
  config.name = wheel.name.name;
  config.version = wheel.name.version;
  for (const ZipMember& member : wheel.members) {
    StagedFile file = file_for(member, wheel, config.wheel);
    // RECORD is written anew, so its signatures would no longer hold.
    const bool is_record =
        file.area == Area::dist_info && (file.path == "RECORD" || file.path.starts_with("RECORD."));
    if (!is_record && !matches_any_glob(config.omit, member.path)) package.add(std::move(file));
  }
}

}  // namespace rockpack
