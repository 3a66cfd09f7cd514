// Plans a conda package: its identity, the Pythons that it is for, and the files of info/. Those files travel
// to `write` in the plan's state.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "formats/conda_spec.h"
#include "formats/json.h"
#include "formats/platform.h"
#include "plugins/builtin_support.h"
#include "plugins/conda/conda.h"
#include "plugins/conda/layout.h"
#include "plugins/conda/match_spec.h"

namespace rockpack::conda {
namespace {

// Conda's limit for a name and for a build string.
constexpr size_t longest_field = 64;
constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyz0123456789-";
constexpr std::string_view build_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+";

// A package of headers and symlinks takes the platform of the libraries that it depends on.
std::string subdir_of(const sdk::PlanRequest& request, const std::optional<WheelName>& wheel) {
  if (!request.payload.architecture.empty()) return conda_subdir(request.payload.architecture);
  const Platform tagged = parse_platform(wheel ? join(wheel->platform_tags, ".") : "any");
  if (tagged.kind != Platform::Kind::pure)
    return conda_subdir(tagged.architecture.empty() ? "x86_64" : tagged.architecture);
  for (const sdk::Package& sibling : request.siblings) {
    if (sibling.platform != "noarch") return sibling.platform;
  }
  return "noarch";
}

int64_t build_number_of(const sdk::Payload& payload, const std::optional<WheelName>& wheel) {
  int64_t from_tag = 0;
  if (wheel) std::from_chars(wheel->build.data(), wheel->build.data() + wheel->build.size(), from_tag);
  return payload.options.integer("build_number", from_tag);
}

// For example rocm63_py311_gfx90a_0: the option `variant`, the Python, the GPU with --each-gpu, and the build
// number.
std::string build_string(const sdk::Payload& payload, const std::optional<PythonTarget>& python,
                         int64_t number) {
  Strings parts = payload.options.list("variant");
  if (python) parts.push_back(python->label);
  if (payload.gpu_variant) {
    for (const std::string& gpu : payload.gpus) parts.push_back(gpu_label(gpu));
  }
  parts.push_back(std::to_string(number));
  return join(parts, "_");
}

void check_field(const sdk::Host& host, const char* field, const std::string& value, std::string_view letters,
                 const std::string& help) {
  if (value.size() > longest_field || value.find_first_not_of(letters) != std::string::npos)
    host.error({.message = fmt::format("conda does not allow the {} '{}'", field, value), .help = help});
}

std::string first_of(const Strings& candidates) {
  const auto found = std::ranges::find_if_not(candidates, &std::string::empty);
  return found == candidates.end() ? "" : *found;
}

std::string license_of(const sdk::Payload& payload, const MailHeaders& metadata) {
  // Some projects put a licence's whole text in this field.
  const std::string stated = metadata.first("License").value_or("");
  return first_of({payload.license, metadata.first("License-Expression").value_or(""),
                   stated.substr(0, stated.find('\n'))});
}

std::string about(const sdk::Payload& payload, const MailHeaders& metadata) {
  std::map<std::string, std::string> urls;
  for (const std::string& line : metadata.all("Project-URL")) {
    const size_t comma = line.find(',');
    urls[replace_all(to_lower(trim(line.substr(0, comma))), " ", "")] = trim(line.substr(comma + 1));
  }
  return about_json(
      {{"summary", first_of({payload.summary, metadata.first("Summary").value_or("")})},
       {"description", std::string(trim(metadata.body()))},
       {"license", license_of(payload, metadata)},
       {"home", first_of({payload.homepage, metadata.first("Home-page").value_or(""), urls["homepage"]})},
       {"doc_url", urls["documentation"]},
       {"dev_url", first_of({urls["source"], urls["sourcecode"], urls["repository"]})}},
      payload.gpus);
}

// Returns the Pythons that a wheel's package is for. If an RPATH has to name one Python's site-packages, a
// wheel for many becomes a package for the oldest.
PythonTarget python_for(const sdk::Host& host, const sdk::Payload& payload, const WheelName& wheel,
                        const MailHeaders& metadata) {
  PythonTarget python = python_target(wheel, metadata.first("Requires-Python").value_or(""));
  const sdk::Entry* outsider = python.fixed ? nullptr : reaches_into_site_packages(payload);
  if (outsider == nullptr) return python;
  python.fixed = true;
  host.warning(
      {.message = fmt::format("the conda package of {} is for Python {} only", payload.name,
                              to_string(python.version)),
       .notes = {fmt::format("{} needs a library in site-packages, whose path holds the Python version",
                             outsider->path)},
       .help = "move that file into the Python package"});
  return python;
}

// Returns the Python that a prefix's modules need, going by their folders and suffixes. There is none if the
// prefix has no modules or has an interpreter of its own, or if the option `depends` names python.
std::optional<PythonTarget> python_for_prefix(const sdk::Host& host, const sdk::Payload& payload,
                                              const MailHeaders& metadata) {
  if (payload.role != sdk::Role::application ||
      std::ranges::count(payload.options.list("depends"), "python", conda_spec_name) > 0)
    return std::nullopt;
  std::set<std::string> versions;
  const sdk::Entry* example = nullptr;
  for (const sdk::Entry& entry : payload.entries) {
    if (entry.area != sdk::Area::prefix) continue;
    if (entry.elf && entry.path.starts_with("bin/python3")) return std::nullopt;
    const std::optional<PythonFile> file = python_file_at(entry.path);
    if (!file) continue;
    if (!example || entry.elf) example = &entry;
    if (const auto version = file->python ? file->python : python_in_suffix(entry.path))
      versions.insert(to_string(*version));
  }
  if (!example) return std::nullopt;
  if (versions.size() == 1) {
    const std::string& only = *versions.begin();
    return PythonTarget{.version = parse_python_version(only).value(),
                        .fixed = true,
                        .label = "py" + replace_all(only, ".", "")};
  }
  // Python source in Debian's lib/python3 is for any version.
  if (versions.empty() && !example->elf)
    return python_target({.python_tags = {"py3"}, .abi_tags = {"none"}},
                         metadata.first("Requires-Python").value_or(""));
  host.error(
      {.message = fmt::format("the conda package of {} would depend on no Python, since its modules are {}",
                              payload.name, versions.empty() ? "in no version's folder" : "for several"),
       .notes = {"one of them is " + example->path},
       .help = "put them in one lib/python3.X/site-packages, or name python in the conda option `depends`"});
  return std::nullopt;
}

}  // namespace

sdk::Package plan(const sdk::Host& host, const sdk::PlanRequest& request) {
  const sdk::Payload& payload = request.payload;
  const MailHeaders metadata(dist_info_text(host, payload, "METADATA"));
  std::optional<WheelName> wheel;
  std::optional<PythonTarget> python;
  if (!payload.wheel.empty()) {
    wheel = parse_wheel_name(payload.wheel);
    python = python_for(host, payload, *wheel, metadata);
  } else {
    python = python_for_prefix(host, payload, metadata);
  }

  Identity identity{.name = normalize_project_name(payload.name),
                    .version = normalize_version(payload.version),
                    .build_number = build_number_of(payload, wheel),
                    .subdir = subdir_of(request, wheel),
                    .license = license_of(payload, metadata),
                    .depends = depends_of(host, request, python, metadata),
                    .constrains = payload.options.list("constrains")};
  try {
    identity.version = to_conda_version(parse_version(payload.version));
  } catch (const Error& mistake) {
    host.error({.message = mistake.what(), .help = mistake.diagnostics().front().help});
  }
  identity.build = build_string(payload, python, identity.build_number);
  if (identity.subdir == "noarch") identity.noarch = "generic";
  if (python && !python->fixed) identity.noarch = "python";
  check_field(host, "name", identity.name, name_letters, "use at most 64 letters, digits and dashes");
  check_field(
      host, "build string", identity.build, build_letters,
      "it takes at most 64 letters, digits and _.+; check the conda options `variant` and `build_number`");

  Layout layout = lay_out(host, request, python);
  // Of paths.json, only the placeholders are known before the files are packed.
  Json info = {{"info/index.json", index_json(identity, 0)},
               {"info/about.json", about(payload, metadata)},
               {"info/paths.json", paths_json(layout.placeholders)}};
  if (identity.noarch == "python") info["info/link.json"] = link_json(layout.entry_points);
  if (const Strings exports = run_exports_of(request, identity); !exports.empty())
    info["info/run_exports.json"] = run_exports_json(exports);

  sdk::Package package = describe(identity);
  if (python) package.site_packages = python->version.site_packages();
  package.state = info.dump();
  package.files = std::move(layout.files);
  return package;
}

}  // namespace rockpack::conda
