// Reads a config file, and holds the table of its top-level keys.
#include "core/config/config_file.h"

#include <fmt/core.h>

#include "base/lists.h"
#include "base/stream.h"
#include "core/config/tables.h"
#include "core/rocm/rules.h"

namespace rockpack {
namespace {

constexpr int newest_schema = 1;

// Reads at most one byte more than a config may have, since the path may by mistake name a wheel of gigabytes
// or an endless device.
std::string read_bounded(const fs::path& path) {
  std::error_code failure;
  std::string text = read_up_to(path, most_config_bytes + 1, failure);
  if (failure) {
    throw Error(
        Diagnostic{.message = fmt::format("cannot read the config {}: {}", path.string(), failure.message()),
                   .help = "name a YAML file; `rockpack init` writes one"},
        ExitCode::usage);
  }
  return text;
}

void check_schema(const YamlNode& node, Reader& reader) {
  reader.read_text(node, [](const std::string& given) {
    if (parse_integer(given) == newest_schema) return;
    throw Error(Diagnostic{
        .message =
            fmt::format("the config has schema {}, and this rockpack reads schema {}", given, newest_schema),
        .help = "use a newer rockpack"});
  });
}

// A program's path. A name without a slash is left as it is, to be looked for on PATH.
Type<fs::path> program() {
  return {{}, [](const YamlNode& node, fs::path& value, Reader& reader) {
            reader.read_text(node, [&](const std::string& given) {
              value = given.find('/') == std::string::npos ? fs::path(given) : reader.resolve(given);
            });
          }};
}

Field<Config> packages_field(const std::vector<FormatInfo>& formats) {
  return {keyed(list_shape(package_type(formats, builtin_rules()).shape), "packages",
                "The packages to build. Each has `wheel` or `components`, with or without `files`, or else "
                "`files` alone. A wheel keeps its own name and version, and any other package needs both"),
          [formats](const YamlNode& node, Config& config, Reader& reader) {
            const Type<PackageConfig> package = package_type(formats, config.rules);
            for (const YamlNode& item : items_of(node))
              package.read(item, config.packages.emplace_back(config.defaults), reader);
          }};
}

// The keys that only a build uses.
std::vector<Field<Config>> build_fields(const std::vector<FormatInfo>& formats) {
  std::vector<Field<Config>> fields = {
      field("rocm", &Config::rocm, path(),
            "The ROCm tree. The default is $ROCM_PATH, or else wherever the inputs' libraries resolve"),
      field("output", &Config::output, path(),
            "The folder that `build` writes the dist to. The default is `dist`"),
      {keyed(names().shape, "gpus",
             "The GPU targets, families or product names to build for. Other GPUs' code is removed. The "
             "default is all that the inputs have"),
       [](const YamlNode& node, Config& config, Reader& reader) {
         read_gpus(node, config.gpus, config.rules, reader);
       }},
      field("each_gpu", &Config::each_gpu, boolean(),
            "Write one set of packages for each item of `gpus`. The default is `false`"),
      field("split_gpus", &Config::split_gpus, boolean(),
            "Write a host package without device code, and a device package for each GPU. The default is "
            "`false`"),
      field("split_debug", &Config::split_debug, boolean(),
            "Move debug information out of the packages, into files that debuggers can fetch. The default is "
            "`false`"),
      field("formats", &Config::formats, formats_type(formats),
            "The formats to write. Plugins can add more. The default is `wheel`"),
      field("compression", &Config::compression, choice<Compression>(compression_names),
            "Choose between a faster build and smaller packages. The default is `default`"),
      field("cache_limit", &Config::cache_limit, size_type(),
            "The most that the cache may hold. The default is `10 GB`"),
      field("elf_editor", &Config::use_patchelf, choice<bool>({"rockpack", "patchelf"}),
            "The program that edits ELF files. The default is `rockpack`"),
  };
  append(fields, fields_of(&Config::defaults, shared_package_fields(formats)));
  fields.push_back(packages_field(formats));
  return fields;
}

// Keys are read in the table's order. So `rules` comes before the keys that name GPUs, and the top-level
// package keys before `packages`, whose items start from them.
Type<Config> config_type(const std::vector<FormatInfo>& formats, ConfigUse use) {
  const Type<Config> verify = verify_type(use != ConfigUse::releasing);
  std::vector<Field<Config>> fields = {
      {keyed({.kind = Shape::Kind::integer}, "schema",
             "The version of this file's format. The default is `1`"),
       [](const YamlNode& node, Config&, Reader& reader) { check_schema(node, reader); }},
      field("plugins", &Config::plugins, list_of(path()), "The format plugins to load"),
      {keyed(rules_type().shape, "rules",
             "Additions to what rockpack knows about ROCm. The built-in rules, gpus.yaml and libraries.yaml "
             "in core/rocm/data, have the same keys"),
       [](const YamlNode& node, Config& config, Reader& reader) {
         rules_type().read(node, config.added_rules, reader);
         config.rules = with_builtin_rules(config.added_rules);
       }},
      field("python", &Config::python, program(),
            "The Python to build for and to verify with. A name without a slash is looked for on PATH"),
      {keyed(verify.shape, "verify",
             "How packages are checked. A build stores the waivers and the `rules` in the dist, so later "
             "jobs need the config only for the tests' commands"),
       verify.read},
      field("channels", &Config::channels, channels_type(),
            "The channels to publish to. Each has a name, which --to and --from take in place of its "
            "address. A channel keeps its settings, for jobs that have no config"),
  };
  for (const Field<Config>& each : build_fields(formats))
    fields.push_back(needing_variables(use == ConfigUse::building, each));
  return record(fields);
}

}  // namespace

ConfigFile::ConfigFile(const fs::path& path)
    : yaml_(path.string(), read_bounded(path)),
      path_(fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename()) {
  if (yaml_.root().kind == YamlNode::Kind::null) {
    throw Error(Diagnostic{.message = fmt::format("the config {} is empty", path.string()),
                           .help = "start it with `schema: 1`"},
                ExitCode::usage);
  }
  // The schema is checked before all else. If the file is for a later rockpack, complaints about its other
  // keys would only mislead.
  Reader reader(yaml_, path_.parent_path());
  if (const YamlNode* schema = yaml_.root().find("schema")) check_schema(*schema, reader);
  reader.finish();
}

std::vector<fs::path> ConfigFile::plugins() const {
  std::vector<fs::path> files;
  Reader reader(yaml_, path_.parent_path());
  if (const YamlNode* node = yaml_.root().find("plugins")) list_of(path()).read(*node, files, reader);
  reader.finish();
  return files;
}

Config ConfigFile::read(const std::vector<FormatInfo>& formats, ConfigUse use) const {
  Config config;
  config.file = path_;
  Reader reader(yaml_, path_.parent_path());
  config_type(formats, use).read(yaml_.root(), config, reader);
  reader.finish();
  return config;
}

Shape config_shape(const std::vector<FormatInfo>& formats) {
  return config_type(formats, ConfigUse::building).shape;
}

}  // namespace rockpack
