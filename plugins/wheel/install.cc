// Installs a wheel as pip would, and unlike pip also checks it against its RECORD.
#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "formats/version.h"
#include "formats/zip/reader.h"
#include "plugins/wheel/wheel.h"

namespace rockpack::wheel {
namespace {

// The kernel takes no quotes in a #! line, and only so many bytes, so other paths go through the shell.
std::string shebang(const std::string& prefix) {
  const std::string line = "#!" + prefix + "/bin/python";
  if (line.size() < 128 && line.find_first_of(" \t\n") == std::string::npos) return line;
  return "#!/bin/sh\n'''exec' \"$(dirname \"$0\")/python\" \"$0\" \"$@\"\n' '''";
}

void check_record(const sdk::Host& host, const std::vector<sdk::Member>& members, const std::string& text,
                  const std::string& record_path) {
  std::map<std::string, RecordRow> rows;
  for (RecordRow& row : parse_record(text)) rows[row.path] = row;
  for (const sdk::Member& member : members) {
    const auto row = rows.extract(member.path);
    if (member.path == record_path || member.path == record_path + ".jws" ||
        member.path == record_path + ".p7s")
      continue;
    if (!row) {
      host.error({member.path + " is not in RECORD"});
    } else if (row.mapped().digest.empty()) {
      host.error({member.path + " has no digest in RECORD"});
    } else if (row.mapped().size.value_or(host.size(member.content)) != host.size(member.content)) {
      host.error({fmt::format("{} has {} bytes, and RECORD says {}", member.path, host.size(member.content),
                              *row.mapped().size)});
    } else if (row.mapped().algorithm == "sha256" && row.mapped().digest != member.sha256) {
      host.error({member.path + " does not have the digest that RECORD gives it"});
    }
  }
  for (const auto& [path, row] : rows) {
    if (!path.ends_with('/')) host.error({path + " is in RECORD, but not in the wheel"});
  }
}

// A local part may be added to the file's name alone.
void check_identity(const sdk::Host& host, const WheelName& name, const std::string& dist_info,
                    const MailHeaders& metadata, const MailHeaders& wheel) {
  const auto public_part = [](const std::string& text) {
    return try_parse_version(text.substr(0, text.find('+')));
  };
  const std::string project = normalize_project_name(name.name);
  const std::string stated_name = metadata.first("Name").value_or("");
  const std::string stated_version = metadata.first("Version").value_or("");
  if (!normalize_project_name(dist_info).starts_with(project + "-") ||
      normalize_project_name(stated_name) != project ||
      public_part(stated_version) != public_part(name.version)) {
    host.error({fmt::format("its name says {} {}, and {}/METADATA says {} {}, which installers refuse",
                            name.name, name.version, dist_info, stated_name, stated_version)});
  }
  if (!wheel.first("Wheel-Version").value_or("").starts_with("1."))
    host.error({dist_info + "/WHEEL has no Wheel-Version of 1.x, which installers refuse"});
}

}  // namespace

sdk::Package install(const sdk::Host& host, const sdk::InstallRequest& request) {
  const WheelName name = parse_wheel_name(file_name(request.archive));
  std::vector<sdk::Member> members = host.read_zip(request.archive);
  Scheme scheme(name, request.python_version);
  scheme.dist_info = find_dist_info(members, request.archive);
  scheme.data = scheme.dist_info.substr(0, scheme.dist_info.rfind('.')) + ".data";
  const auto read = [&](const std::string& file, bool required) -> std::string {
    for (const sdk::Member& member : members) {
      if (member.path == scheme.dist_info + "/" + file) return host.text(member.content);
    }
    if (required)
      throw sdk::Failure({fmt::format("{} has no {}/{}", request.archive, scheme.dist_info, file)});
    return "";
  };
  const MailHeaders metadata(read("METADATA", true));
  sdk::Package package = describe_package(name, scheme, metadata);
  check_identity(host, name, scheme.dist_info, metadata, MailHeaders(read("WHEEL", false)));

  std::vector<sdk::Member> placed = members;
  std::map<std::string, std::string> commands;
  for (sdk::Member& member : placed) {
    const std::string archive_path = std::exchange(member.path, scheme.install_path(member.path));
    if (archive_path.starts_with(scheme.data + "/scripts/")) {
      member.executable = true;
      if (host.read(member.content, 0, 8) == "#!python") {
        const std::string text = host.text(member.content);
        commands[member.path] = text.substr(std::min(text.find('\n'), text.size()));
      }
    }
    package.files.push_back(
        {.archive_path = archive_path, .install_path = member.path, .executable = member.executable});
  }
  const std::vector<sdk::Member> unpacked = host.unpack(placed, request.prefix);
  for (size_t i = 0; i < members.size(); ++i) members[i].sha256 = unpacked[i].sha256;
  check_record(host, members, read("RECORD", false), scheme.dist_info + "/RECORD");
  for (const std::string& fault : find_installer_faults(request.archive)) host.error({fault});

  for (const EntryPoint& point : parse_entry_points(read("entry_points.txt", false))) {
    if (point.is_command()) commands["bin/" + point.name] = "\n" + command_source(point);
  }
  std::vector<sdk::Member> scripts;
  for (const auto& [path, source] : commands)
    scripts.push_back({path, host.bytes(shebang(request.prefix) + source), true});
  host.unpack(scripts, request.prefix);
  return package;
}

}  // namespace rockpack::wheel
