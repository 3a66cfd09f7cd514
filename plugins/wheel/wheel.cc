#include "plugins/wheel/wheel.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"
#include "formats/manylinux.h"
#include "formats/platform.h"
#include "formats/requirement.h"
#include "plugins/builtin_errors.h"

namespace rockpack::wheel {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

}  // namespace

Scheme::Scheme(const WheelName& name, const std::string& python) {
  const std::string stem = normalize_project_name(name.name, '_') + "-" + normalize_version(name.version);
  const PythonAbi abi = python_abi_of(name);
  std::optional<PythonVersion> version = parse_python_version(python);
  if (abi.kind == PythonAbi::Kind::exact && !(version && abi.accepts(*version))) version = abi.oldest();
  const std::string folder = "python" + (version ? to_string(*version) : python);
  dist_info = stem + ".dist-info";
  data = stem + ".data";
  site_packages = "lib/" + folder + "/site-packages";
  headers = "include/site/" + folder + "/" + normalize_project_name(name.name);
}

std::string Scheme::install_path(const std::string& archive_path) const {
  if (!archive_path.starts_with(data + "/")) return site_packages + "/" + archive_path;
  const std::string inside = archive_path.substr(data.size() + 1);
  const std::string kind = inside.substr(0, inside.find('/') + 1);
  const std::string rest = inside.substr(kind.size());
  if (kind == "purelib/" || kind == "platlib/") return site_packages + "/" + rest;
  if (kind == "scripts/") return "bin/" + rest;
  if (kind == "headers/") return headers + "/" + rest;
  if (kind == "data/") return rest;
  throw sdk::Failure({.message = archive_path + " is in no folder that a wheel's .data may have",
                      .help = "use purelib, platlib, scripts, headers or data"});
}

sdk::Package describe_package(const WheelName& name, const Scheme& scheme, const MailHeaders& metadata) {
  const std::string project = normalize_project_name(name.name);
  const PythonAbi python = python_abi_of(name);
  sdk::Package package{.name = metadata.first("Name").value_or(name.name),
                       .version = normalize_version(name.version),
                       .platform = name.platform_tags.front(),
                       .python = python.text,
                       .requirements = metadata.all("Requires-Dist"),
                       .site_packages = scheme.site_packages,
                       .file = to_file_name(name)};
  package.channel_file = "simple/" + project + "/" + package.file;
  package.pin = project + "==" + package.version;

  const Platform platform = parse_platform(join(name.platform_tags, "."));
  if (platform.kind == Platform::Kind::manylinux)
    package.platform = to_string(ManylinuxTag{platform.libc_version.minor, platform.architecture});
  package.glibc = platform.glibc();
  MarkerEnvironment environment;
  if (!platform.architecture.empty()) environment.machine = platform.architecture;
  if (const auto oldest = python.oldest()) environment.python_version = oldest->number();
  for (const std::string& line : package.requirements) {
    const Requirement requirement = parse_requirement(line);
    const std::string required = normalize_project_name(requirement.name);
    if (applies(requirement, environment) && std::ranges::count(package.required_names, required) == 0) {
      package.required_names.push_back(required);
    }
  }
  return package;
}

std::string find_dist_info(const std::vector<sdk::Member>& members, const std::string& archive) {
  std::set<std::string> folders;
  for (const sdk::Member& member : members) {
    const std::string top = member.path.substr(0, member.path.find('/'));
    if (top.ends_with(".dist-info")) folders.insert(top);
  }
  if (folders.size() == 1) return *folders.begin();
  throw sdk::Failure({archive + " has " + std::to_string(folders.size()) + " .dist-info folders, not one"});
}

std::string path_from(const std::string& file, const std::string& target) {
  return fs::path("/" + target).lexically_relative("/" + folder_of(file));
}

std::string replace_whole(std::string text, const std::string& from, const std::string& to) {
  if (from.empty()) return text;
  const auto at = [&](size_t index) { return index < text.size() ? text[index] : '\0'; };
  const auto is_digit = [&](size_t index) { return at(index) >= '0' && at(index) <= '9'; };
  for (size_t start = text.find(from); start != std::string::npos; start = text.find(from, start)) {
    const size_t end = start + from.size();
    const bool joins_before = is_digit(start - 1) || (at(start - 1) == '.' && is_digit(start - 2));
    const bool joins_after = is_word_character(at(end)) || (at(end) == '.' && is_digit(end + 1));
    if (!joins_before && !joins_after) text.replace(start, from.size(), to);
    start += joins_before || joins_after ? 1 : to.size();
  }
  return text;
}

namespace {

sdk::Format describe_format() {
  using Type = sdk::OptionSpec::Type;
  return {.name = "wheel",
          .summary = "A Python wheel, for pip and uv",
          .suffixes = {".whl"},
          .options =
              {{"platform", Type::text, "The manylinux tag to meet; the build fails if a file rules it out"},
               {"only_platform", Type::boolean, "Give the wheel that tag alone, even if a lower one fits"},
               {"check_isa", Type::boolean, "Whether x86-64-v2 and later rule out a manylinux tag (true)"},
               {"update_tags", Type::boolean, "Whether to replace the input's platform tags (true)"},
               {"libs_folder", Type::text, "What follows the name in the bundled libraries' folder (.libs)"},
               {"requires", Type::list, "Requirements to add to Requires-Dist"},
               {"commands", Type::list, "Globs of the programs in a prefix's bin/ that become commands (*)"}},
          .plan = keeping_help<plan>,
          .install = keeping_help<install>,
          .index = keeping_help<index>,
          .restamp = keeping_help<restamp>,
          .dependencies = sdk::DependencyKind::python,
          .removes = true};
}

const sdk::Format& format() {
  static const sdk::Format described = describe_format();
  return described;
}

// Writing takes the C structs as they are. As the SDK's values, they would be a third of a build's memory.
rockpack_plugin descriptor() {
  rockpack_plugin plugin = *sdk::detail::Exported<format>::descriptor();
  plugin.describe = [] {
    static const rockpack_format described = [] {
      rockpack_format format = *sdk::detail::Exported<wheel::format>::describe();
      format.writes_in_parts = 1;
      return format;
    }();
    return &described;
  };
  plugin.write = [](const rockpack_host* table, rockpack_call* call, const rockpack_write_request* request) {
    const sdk::Host host(table, call);
    host.guard([&] { host.hand_over(keeping_help<write>(host, *request->plan)); });
  };
  return plugin;
}

}  // namespace
}  // namespace rockpack::wheel

extern "C" const rockpack_plugin* ROCKPACK_PLUGIN_ENTRY(void) {
  static const rockpack_plugin plugin = rockpack::wheel::descriptor();
  return &plugin;
}
