#include "core/config/config_file.h"

#include <fmt/core.h>

#include <fstream>

#include "base/lists.h"
#include "core/config/tables.h"
#include "core/rocm/rules.h"

namespace rockpack {
namespace {

constexpr int newest_schema = 1;

// Stops just past the limit, since the path may name a wheel of gigabytes or an endless device.
std::string read_bounded(const fs::path& path) {
  std::ifstream stream(path, std::ios::binary);
  std::string text(most_config_bytes + 1, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!stream.is_open() || stream.bad()) {
    throw Error(Diagnostic{.message = fmt::format("cannot read the config {}: {}", path.string(),
                                                  std::generic_category().message(errno)),
                           .help = "name a YAML file; `rockpack init` writes one"},
                ExitCode::usage);
  }
  text.resize(stream.gcount());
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

// A bare name is looked for on PATH.
Type<fs::path> program() {
  return {{}, [](const YamlNode& node, fs::path& value, Reader& reader) {
            reader.read_text(node, [&](const std::string& given) {
              value = given.find('/') == std::string::npos ? fs::path(given) : reader.resolve(given);
            });
          }};
}

Field<Config> packages_field(const std::vector<FormatInfo>& formats) {
  return {keyed(list_shape(package_type(formats, builtin_rules()).shape), "packages", "What to build"),
          [formats](const YamlNode& node, Config& config, Reader& reader) {
            const Type<PackageConfig> package = package_type(formats, config.rules);
            for (const YamlNode& item : items_of(node))
              package.read(item, config.packages.emplace_back(config.defaults), reader);
          }};
}

std::vector<Field<Config>> build_fields(const std::vector<FormatInfo>& formats) {
  std::vector<Field<Config>> fields = {
      field("rocm", &Config::rocm, path(),
            "The ROCm tree; by default $ROCM_PATH, else where libraries resolve"),
      field("output", &Config::output, path(), "The dist folder"),
      {keyed(names().shape, "gpus", "GPU targets, families or product names to build for"),
       [](const YamlNode& node, Config& config, Reader& reader) {
         read_gpus(node, config.gpus, config.rules, reader);
       }},
      field("each_gpu", &Config::each_gpu, boolean(), "Write one set of packages for each item of `gpus`"),
      field("split_gpus", &Config::split_gpus, boolean(),
            "Write a host package, and a device package for each GPU"),
      field("split_debug", &Config::split_debug, boolean(),
            "Move debug information out of the packages, to where debuggers fetch it"),
      field("formats", &Config::formats, formats_type(formats), "The formats to write"),
      field("compression", &Config::compression, choice<Compression>(compression_names),
            "Speed against size"),
      field("cache_limit", &Config::cache_limit, scalar<std::optional<uint64_t>>(parse_size),
            "The most that the cache may hold, such as 10 GB"),
      field("elf_editor", &Config::use_patchelf, choice<bool>({"rockpack", "patchelf"}),
            "What edits ELF files"),
  };
  append(fields, fields_of(&Config::defaults, shared_package_fields(formats)));
  fields.push_back(packages_field(formats));
  return fields;
}

Type<Config> config_type(const std::vector<FormatInfo>& formats, ConfigUse use) {
  const Type<Config> verify = verify_type(use != ConfigUse::releasing);
  std::vector<Field<Config>> fields = {
      {keyed({.kind = Shape::Kind::integer}, "schema", "The version of this file's format: 1"),
       [](const YamlNode& node, Config&, Reader& reader) { check_schema(node, reader); }},
      field("plugins", &Config::plugins, list_of(path()), "Format plugins to load"),
      {keyed(rules_type().shape, "rules", "Additions to what rockpack knows about ROCm"),
       [](const YamlNode& node, Config& config, Reader& reader) {
         rules_type().read(node, config.added_rules, reader);
         config.rules = with_builtin_rules(config.added_rules);
       }},
      field("python", &Config::python, program(), "The Python to build for and to verify with"),
      {keyed(verify.shape, "verify", "How packages are checked"), verify.read},
      field("channels", &Config::channels, channels_type(),
            "Where to publish, by name, and what each asks for"),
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
  // Under a later schema, complaints about the other keys would only mislead.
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
