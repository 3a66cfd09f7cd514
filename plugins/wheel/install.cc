// Installs a wheel as pip would, and unlike pip also checks it against its RECORD.
#include <algorithm>
#include <utility>

#include "formats/zip/reader.h"
#include "plugins/wheel/wheel.h"

namespace rockpack::wheel {
namespace {

// The kernel allows no quoting in a #! line and limits its length. For a long prefix or one with spaces, the
// script starts under sh, with a line that Python reads as a string.
std::string shebang(const std::string& prefix) {
  const std::string line = "#!" + prefix + "/bin/python";
  if (line.size() < 128 && line.find_first_of(" \t\n") == std::string::npos) return line;
  return "#!/bin/sh\n'''exec' \"$(dirname \"$0\")/python\" \"$0\" \"$@\"\n' '''";
}

}  // namespace

sdk::Package install(const sdk::Host& host, const sdk::InstallRequest& request) {
  const WheelFile wheel = open_wheel(request.archive);
  Scheme scheme(wheel.name, request.python_version);
  scheme.dist_info = wheel.dist_info;
  scheme.data = fs::path(wheel.dist_info).replace_extension(".data");
  const auto read = [&](const std::string& name) { return read_dist_info(wheel, name).value_or(""); };
  sdk::Package package = describe_package(wheel.name, scheme, MailHeaders(read("METADATA")));

  std::vector<sdk::Member> members = host.read_zip(request.archive);
  std::map<std::string, sdk::Member> scripts;
  for (sdk::Member& member : members) {
    const std::string archive_path = std::exchange(member.path, scheme.install_path(member.path));
    package.files.push_back({archive_path, member.path, member.content, member.executable});
    if (!archive_path.starts_with(scheme.data + "/scripts/")) continue;
    member.executable = true;
    if (host.read(member.content, 0, 8) == "#!python")
      scripts[member.path] = {member.path, with_first_line(host, member.content, shebang(request.prefix)),
                              true};
  }
  for (const sdk::Member& member : members) {
    const std::string program =
        scripts.contains(member.path) ? program_started_by(host.read(member.content, 0, 8192)) : "";
    if (!program.empty() && std::ranges::count(wheel.members, program, &ZipMember::path) == 0)
      host.error({"the command " + fs::path(member.path).filename().string() + " starts " + program +
                  ", which the wheel lacks"});
  }
  for (const EntryPoint& point : check_for_installers(host, wheel.name, scheme, package.files, read)) {
    const std::string path = "bin/" + point.name;
    scripts[path] = {path, host.bytes(shebang(request.prefix) + "\n" + command_source(point)), true};
  }
  for (const std::string& fault : find_installer_faults(request.archive)) host.error({fault});

  // `members`, `unpacked` and `wheel.members` are all in the archive's order, so one index serves them all.
  const std::vector<sdk::Member> unpacked = host.unpack(members, request.prefix);
  const auto expect = [&](const ZipMember& member, const std::string& sha256) {
    if (unpacked[&member - wheel.members.data()].sha256 != sha256)
      host.error({member.path + " does not have the digest that RECORD gives it"});
  };
  for (const std::string& problem : check_record(wheel, expect)) host.error({problem});
  for (const auto& [path, script] : scripts) host.unpack({script}, request.prefix);
  return package;
}

}  // namespace rockpack::wheel
