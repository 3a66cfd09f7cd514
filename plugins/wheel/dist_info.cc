// Makes the .dist-info folder, except for RECORD, which is written during packing. An input wheel's files
// change only where they must, so that building from a wheel that rockpack made gives the same bytes again.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/python_abi.h"
#include "formats/requirement.h"
#include "formats/spdx.h"
#include "plugins/builtin_support.h"
#include "plugins/wheel/draft.h"

namespace rockpack::wheel {
namespace {

// The files of .dist-info, by their paths in that folder.
using Files = std::map<std::string, sdk::File>;

std::string text_of(const Draft& draft, const Files& files, const std::string& path) {
  const auto found = files.find(path);
  return found == files.end() ? "" : draft.host.text(found->second.content);
}

void set_text(const Draft& draft, Files& files, const std::string& path, const std::string& text) {
  if (text != text_of(draft, files, path)) files[path].content = draft.host.bytes(text);
}

// Adds the licences that the wheel does not have yet, and returns their paths below licenses/.
sdk::Strings add_licenses(const Draft& draft, Files& files) {
  sdk::Strings paths;
  for (const auto& [name, content] : licenses_of(draft.payload))
    if (files.try_emplace("licenses/" + name, sdk::File{.content = content}).second) paths.push_back(name);
  return paths;
}

void add_requirement(MailHeaders& metadata, const std::string& line) {
  const Requirement wanted = parse_requirement(line);
  for (const std::string& old_line : metadata.all("Requires-Dist")) {
    Requirement old = parse_requirement(old_line);
    if (!is_same_project(old.name, wanted.name)) continue;
    old.name = wanted.name;
    if (to_string(old) == to_string(wanted)) return;
  }
  metadata.add("Requires-Dist", to_string(wanted));
}

// Reports a line of Requires-Dist that rules out the version of a dependency that the package is linked to.
// No installer could meet both that line and the pin.
void refuse_conflicts(const Draft& draft, const MailHeaders& metadata) {
  MarkerEnvironment markers;
  if (!draft.payload.architecture.empty()) markers.machine = draft.payload.architecture;
  // A wheel for many Pythons is of some use if the newest can install it.
  const PythonAbi pythons = python_abi_of(draft.name);
  markers.python_version =
      pythons.kind == PythonAbi::Kind::exact ? pythons.oldest().value().number() : "3.99";
  for (const sdk::Dependency& dependency : draft.payload.dependencies) {
    const std::optional<Version> linked = try_parse_version(dependency.version);
    for (const std::string& line : metadata.all("Requires-Dist")) {
      if (!linked || !refuses(parse_requirement(line), dependency.name, *linked, markers)) continue;
      draft.host.error({.message = fmt::format("{} requires {}, but it is linked to {}=={}",
                                               draft.payload.name, line, dependency.name, dependency.version),
                        .help = "package it against a version that its own metadata allows"});
    }
  }
}

void add_requirements(const Draft& draft, MailHeaders& metadata) {
  for (const sdk::Dependency& dependency : draft.payload.dependencies) {
    if (dependency.kind == sdk::Provider::Kind::conda_package) {
      draft.host.error(
          {.message = fmt::format("the wheel of {} cannot depend on the conda package {}", draft.payload.name,
                                  dependency.name),
           .help = "use --runtime bundle, or give --python an environment that has ROCm as wheels"});
      continue;
    }
    const sdk::Package* sibling =
        dependency.kind == sdk::Provider::Kind::sibling ? draft.sibling(dependency.name) : nullptr;
    const std::string exact = sibling ? sibling->pin : dependency.name + "==" + dependency.version;
    add_requirement(metadata, dependency.limits.empty() ? exact : dependency.name + dependency.limits);
  }
  // The project's own requirements belong to the host package, not to its device packages.
  if (!draft.payload.host.empty()) return;
  const MailHeaders installed(installed_text(draft.host, draft.payload, "METADATA"));
  for (const std::string& extra : installed.all("Provides-Extra")) metadata.add("Provides-Extra", extra);
  for (const std::string& line : installed.all("Requires-Dist")) add_requirement(metadata, line);
  for (const std::string& line : draft.payload.options.list("requires")) {
    add_requirement(metadata, line);
    if (parse_requirement(line).url.empty()) continue;
    draft.host.warning({.message = fmt::format("{} requires '{}', and PyPI refuses a requirement with a URL",
                                               draft.payload.name, line),
                        .help = "for PyPI, require it by its name and version"});
  }
}

// A host package gets the extra device-gfxN for each of its device packages, and device-all for all of them.
// A wheel's metadata is fixed, so device-all cannot be installed while one of them is held back or yanked.
void add_device_extras(const Draft& draft, MailHeaders& metadata) {
  for (const sdk::DevicePackage& device : draft.payload.device_packages) {
    for (const std::string& extra : {"device-" + device.gpu, std::string("device-all")}) {
      if (std::ranges::count(metadata.all("Provides-Extra"), extra) == 0)
        metadata.add("Provides-Extra", extra);
      add_requirement(metadata, fmt::format("{}=={}; extra == \"{}\"", normalize_project_name(device.name),
                                            draft.name.version, extra));
    }
  }
}

// Lists the GPUs under Supported-Platform. That field is meant for the processors that a binary was compiled
// for, and has no fixed spelling.
void name_gpus(const Draft& draft, MailHeaders& metadata) {
  constexpr std::string_view lead = "GPU ";
  if (draft.payload.gpus.empty()) return;
  sdk::Strings platforms = metadata.all("Supported-Platform");
  std::erase_if(platforms, [&](const std::string& each) { return each.starts_with(lead); });
  for (const std::string& gpu : draft.payload.gpus) platforms.push_back(std::string(lead) + gpu);
  metadata.set_all("Supported-Platform", platforms);
}

MailHeaders make_metadata(const Draft& draft, const std::string& original, const sdk::Strings& licenses) {
  const sdk::Payload& payload = draft.payload;
  MailHeaders metadata(original.empty() ? "Metadata-Version: 2.4\n" : original);
  if (!is_same_project(metadata.first("Name").value_or(""), payload.name)) metadata.set("Name", payload.name);
  const auto version = try_parse_version(metadata.first("Version").value_or(""));
  if (!version || to_string(*version) != draft.name.version) metadata.set("Version", draft.name.version);

  const auto fill_in = [&](std::string_view field, const std::string& value) {
    if (!value.empty() && !metadata.first(field)) metadata.add(field, value);
  };
  fill_in("Summary", payload.summary);
  fill_in("Project-URL", payload.homepage.empty() ? "" : "Homepage, " + payload.homepage);
  if (!metadata.first("License") && !metadata.first("License-Expression")) {
    const bool is_expression = is_spdx_expression(payload.license);
    fill_in(original.empty() && is_expression ? "License-Expression" : "License", payload.license);
    if (!is_expression && !payload.license.empty()) {
      draft.host.warning({.message = fmt::format("the licence '{}' of {} is no SPDX expression",
                                                 payload.license, payload.name),
                          .notes = {"it is written as free text, since PyPI would refuse it otherwise"},
                          .help = "use the names at https://spdx.org/licenses, or LicenseRef-NAME"});
    }
  }
  if (original.empty()) {
    metadata.set_all("License-File", licenses);
    // Requires-Python comes only from the project's own metadata, and is never derived from the wheel's tags.
    // PyPI lists every file of a release with the limit of the first that was uploaded.
    const MailHeaders installed(installed_text(draft.host, payload, "METADATA"));
    fill_in("Requires-Python", installed.first("Requires-Python").value_or(""));
  }
  name_gpus(draft, metadata);
  add_requirements(draft, metadata);
  refuse_conflicts(draft, metadata);
  add_device_extras(draft, metadata);
  return metadata;
}

// pkg_resources refuses a file that has a group twice, or a name twice in a group.
std::string merge_entry_points(const std::string& own, const std::string& added) {
  if (own.empty() || added.empty()) return own + added;
  sdk::Strings lines = split(own, "\r\n");
  const std::vector<EntryPoint> taken = parse_entry_points(own);
  for (EntryPoint point : parse_entry_points(added)) {
    const auto is_same = [&](const EntryPoint& other) {
      return other.group == point.group && other.name == point.name;
    };
    while (std::ranges::any_of(taken, is_same)) point.name += "-tree";
    const std::string heading = "[" + point.group + "]";
    auto place = std::ranges::find(lines, heading, trim);
    if (place == lines.end()) place = lines.insert(place, heading);
    lines.insert(place + 1,
                 point.name + " = " + point.module + (point.attribute.empty() ? "" : ":") + point.attribute);
  }
  return join(lines, "\n") + "\n";
}

std::string make_wheel_file(const Draft& draft, const std::string& original) {
  MailHeaders wheel(
      original.empty() ? "Wheel-Version: 1.0\nGenerator: rockpack " + draft.host.version() + "\n" : original);
  // The wheels of one tree must all go to the same site-packages, even those with no native code.
  if (original.empty() || !draft.payload.architecture.empty()) wheel.set("Root-Is-Purelib", "false");
  if (!draft.name.build.empty() && wheel.first("Build") != draft.name.build)
    wheel.set("Build", draft.name.build);
  sdk::Strings tags;
  for (const std::string& python : draft.name.python_tags) {
    for (const std::string& abi : draft.name.abi_tags) {
      for (const std::string& platform : draft.name.platform_tags)
        tags.push_back(python + "-" + abi + "-" + platform);
    }
  }
  if (!std::ranges::is_permutation(tags, wheel.all("Tag"))) wheel.set_all("Tag", tags);
  return wheel.text();
}

}  // namespace

MailHeaders add_dist_info(Draft& draft, const std::string& entry_points) {
  Files files;
  for (const sdk::Entry& entry : draft.payload.entries) {
    if (entry.area != sdk::Area::dist_info) continue;
    files[entry.path] = {.content = entry.content, .executable = entry.executable, .entry = entry.index};
  }
  const sdk::Strings licenses = add_licenses(draft, files);
  MailHeaders metadata = make_metadata(draft, text_of(draft, files, "METADATA"), licenses);
  set_text(draft, files, "METADATA", metadata.text());
  set_text(draft, files, "WHEEL", make_wheel_file(draft, text_of(draft, files, "WHEEL")));
  const std::string points =
      merge_entry_points(installed_text(draft.host, draft.payload, "entry_points.txt"), entry_points);
  if (!points.empty()) set_text(draft, files, "entry_points.txt", points);
  const std::string sbom(sbom_path);
  set_text(draft, files, sbom, make_sbom(draft, text_of(draft, files, sbom)));

  for (auto& [path, file] : files) {
    file.archive_path = draft.scheme.dist_info + "/" + path;
    file.install_path = draft.scheme.install_path(file.archive_path);
    draft.files.push_back(file);
  }
  check_for_installers(draft.host, draft.name, draft.scheme, draft.files,
                       [&](const std::string& name) { return text_of(draft, files, name); });
  return metadata;
}

}  // namespace rockpack::wheel
