// Where the files go in the `archive` format. Nothing rewrites a file when a tar is unpacked, so each one
// must already work from any folder when it is packed.
#include <algorithm>

#include "formats/core_metadata.h"
#include "plugins/archive/archive.h"
#include "plugins/builtin_support.h"
#include "plugins/prefix_layout.h"

namespace rockpack::archives {
namespace {

using sdk::Area;

constexpr const char* python_on_path = "#!/usr/bin/env python3";

std::string folder_of(Area area, const sdk::Payload& payload) {
  const std::string modules = std::string(wheel_site_packages) + "/";
  if (area == Area::bundled) return bundled_folder(payload);
  if (area == Area::site_packages) return modules;
  if (area == Area::dist_info) return modules + dist_info_name(payload.name, payload.version) + "/";
  if (area == Area::scripts) return "bin/";
  if (area == Area::headers) return "include/" + normalize_project_name(payload.name) + "/";
  return "";
}

// A wheel's "#!python" leaves the choice of interpreter to an installer. A tar has no installer, so the
// script runs the python3 on PATH. Returns null for a script that needs no change.
sdk::Content with_python_on_path(const sdk::Host& host, sdk::Content script) {
  const std::string start = host.read(script, 0, 1024);
  if (!start.starts_with("#!python")) return nullptr;
  const uint64_t end = std::min(start.find('\n'), start.size());
  return host.join({host.bytes(python_on_path), host.slice(script, end, host.size(script) - end)});
}

void adapt(const sdk::Host& host, const sdk::Payload& payload, const sdk::Entry& entry, sdk::File& file) {
  if (entry.is_symlink()) return;
  if (entry.area == Area::scripts) {
    file.executable = true;
    file.content = with_python_on_path(host, entry.content);
  } else if (entry.area == Area::dist_info && entry.path == "METADATA") {
    file.content = restated_metadata(host, payload, entry.content);
  } else if (entry.area == Area::prefix && is_build_file(entry.path)) {
    const std::string original = host.text(entry.content);
    if (const std::string text = relocate_build_file(original, entry.path, "", payload); text != original)
      file.content = host.bytes(text);
  }
}

}  // namespace

std::vector<sdk::File> lay_out(const sdk::Host& host, const sdk::PlanRequest& request) {
  const sdk::Payload& payload = request.payload;
  const auto path_of = [&](const sdk::Entry& entry) { return folder_of(entry.area, payload) + entry.path; };
  std::vector<sdk::File> files = lay_out_prefix(request, path_of, std::identity()).files;
  for (const sdk::Entry& entry : payload.entries) adapt(host, payload, entry, files[entry.index]);

  // Add the commands and the licences. If the input already has a file at one of these paths, that file
  // stays.
  std::set<std::string> taken;
  for (const sdk::File& file : files) taken.insert(file.install_path);
  const auto add = [&](const std::string& path, sdk::Content content, bool executable) {
    if (taken.insert(path).second) files.push_back({path, path, content, executable});
  };
  for (const EntryPoint& entry : parse_entry_points(dist_info_text(host, payload, "entry_points.txt")))
    if (entry.is_command())
      add("bin/" + entry.name, host.bytes(std::string(python_on_path) + "\n" + command_source(entry)), true);
  for (const sdk::LicenseFile& license : licenses_of(payload))
    add("share/licenses/" + normalize_project_name(payload.name) + "/" + license.name, license.content,
        false);
  return files;
}

}  // namespace rockpack::archives
