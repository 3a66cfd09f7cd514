#include "core/cli/project.h"

#include "base/process.h"
#include "base/text.h"
#include "base/values.h"
#include "core/cli/format_list.h"

namespace rockpack {
namespace {

Project load(const Arguments& arguments, const fs::path& config_file, ConfigUse use) {
  const std::optional<ConfigFile> file = open_config(arguments, config_file);
  // Not by an initializer: gcc 12 destroys the members before a throwing one twice.
  Project project;
  project.formats = load_formats(arguments, file);
  if (file) project.config = file->read(describe(project.formats), use);
  if (project.config.formats.empty()) project.config.formats = {"wheel"};
  if (const auto python = arguments.value("--python"))
    project.config.python =
        python->find('/') == std::string::npos ? fs::path(*python) : fs::absolute(*python);
  if (const auto timeout = arguments.value("--timeout"))
    project.config.verify.timeout = parse_setting("--timeout", *timeout, parse_duration);
  return project;
}

}  // namespace

Flag config_flag() {
  return {.names = "--config",
          .value = "FILE",
          .help = "The config; by default ./rockpack.yaml, if there is one"};
}

Flag plugin_flag() {
  return {.names = "--plugin", .value = "FILE", .help = "Load a format plugin", .repeatable = true};
}

Flag json_flag() { return {.names = "--json", .help = "Print the result as JSON"}; }

Flag python_flag() {
  return {.names = "--python", .value = "EXE", .help = "The Python whose environment and version to use"};
}

Flag timeout_flag() {
  return {.names = "--timeout",
          .value = "SECONDS",
          .help = "How long each probe or test may take; units work too, as in 10m"};
}

Project load_project(const Arguments& arguments, const fs::path& config_file) {
  return load(arguments, config_file, ConfigUse::building);
}

Project load_release_project(const Arguments& arguments) {
  return load(arguments, {}, ConfigUse::after_building);
}

void learn_gpu_names(Config& config, const Manifest& manifest) {
  std::set<std::string> known;
  for (const ArtifactRecord& record : manifest) {
    if (!record.terms) continue;
    for (const GpuRule& gpu : record.terms->added_rules.gpus)
      if (known.insert(gpu.name).second) config.rules.gpus.push_back(gpu);
    for (const FamilyRule& family : record.terms->added_rules.families)
      if (known.insert(family.name).second) config.rules.families.push_back(family);
  }
}

std::string format_options_help(const Arguments& arguments) {
  return options_help(load_formats(arguments, open_config(arguments)));
}

WriteSettings write_settings(const Config& config) {
  WriteSettings settings{.compression = config.compression};
  if (const std::string epoch = environment_variable("SOURCE_DATE_EPOCH"); !epoch.empty())
    settings.timestamp = parse_setting("SOURCE_DATE_EPOCH", std::string(trim(epoch)), parse_integer);
  if (settings.timestamp < 0) throw Error("SOURCE_DATE_EPOCH cannot be negative", ExitCode::usage);
  if (config.cache_limit) settings.cache_limit = *config.cache_limit;
  return settings;
}

}  // namespace rockpack
