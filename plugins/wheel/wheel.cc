#include "plugins/wheel/wheel.h"

#include "base/text.h"
#include "formats/manylinux.h"
#include "formats/platform.h"
#include "plugins/builtin_support.h"

namespace rockpack::wheel {

Scheme::Scheme(const WheelName& name, const std::string& python) {
  const PythonAbi abi = python_abi_of(name);
  std::optional<PythonVersion> version = parse_python_version(python);
  if (abi.kind == PythonAbi::Kind::exact && !(version && abi.accepts(*version))) version = abi.oldest();
  const std::string folder = "python" + (version ? to_string(*version) : python);
  dist_info = dist_info_name(name.name, name.version);
  data = fs::path(dist_info).replace_extension(".data");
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
  package.required_names = names_required(package.requirements, platform.architecture, python);
  return package;
}

sdk::Content with_first_line(const sdk::Host& host, sdk::Content script, const std::string& line) {
  const std::string start = host.read(script, 0, 4096);
  const size_t end = std::min(start.find('\n'), start.size());
  return host.join({host.bytes(line), host.slice(script, end, host.size(script) - end)});
}

std::string path_from(const std::string& file, const std::string& target) {
  return fs::path("/" + target).lexically_relative("/" + folder_of(file));
}

namespace {

sdk::Format describe_format() {
  using Type = sdk::OptionSpec::Type;
  return {.name = "wheel",
          .summary = "A Python wheel, for pip and uv",
          .suffixes = {".whl"},
          .options =
              {{"platform", Type::text,
                "The manylinux tag to meet. If a file rules it out, the build fails and names the file and "
                "the symbol. `linux` makes no claim. The default is `auto`"},
               {"only_platform", Type::boolean,
                "Give the wheel only the tag of `platform`. Otherwise it also gets the lowest tag that fits. "
                "The default is `false`"},
               {"check_isa", Type::boolean,
                "With `false`, x86-64-v2 and later are allowed under a manylinux tag, as anything built in "
                "manylinux_2_34 needs. The default is `true`"},
               {"update_tags", Type::boolean,
                "With `false`, an input wheel keeps its platform tags. The default is `true`"},
               {"libs_folder", Type::text,
                "What follows the package's name in the folder of bundled libraries. The default is `.libs`"},
               {"requires", Type::list, "Requirements to add to Requires-Dist"},
               {"commands", Type::list,
                "Globs of the programs in a prefix's bin/ that become commands. The default is all of them"}},
          .plan = keeping_help<plan>,
          .install = keeping_help<install>,
          .index = keeping_help<index>,
          .restamp = keeping_help<restamp>,
          .dependencies = sdk::DependencyKind::python,
          .removes = true,
          .write_in_parts = keeping_help<write>};
}

}  // namespace
}  // namespace rockpack::wheel

ROCKPACK_EXPORT_FORMAT(rockpack::wheel::describe_format())
