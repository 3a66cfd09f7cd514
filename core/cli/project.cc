#include "core/cli/project.h"

#include <set>

#include "base/cache.h"
#include "base/process.h"
#include "base/text.h"
#include "base/values.h"
#include "core/rocm/gpus.h"
#include "core/verify/verify.h"
#include "plugins/builtin.h"

namespace rockpack {
namespace {

// Opens `named`, or else the file of --config, or else ./rockpack.yaml if there is one.
std::optional<ConfigFile> open_config(const Arguments& arguments, const fs::path& named) {
  if (!named.empty()) return ConfigFile(named);
  if (const auto given = arguments.value("--config")) return ConfigFile(*given);
  if (const auto found = find_config(".")) return ConfigFile(*found);
  return std::nullopt;
}

// The order matters, because an archive outside a dist belongs to the first format that has its suffix. A
// plugin may write tar files too, so the `archive` format comes after the plugins, and one of that name
// replaces it.
Formats formats_with(const std::vector<fs::path>& plugins) {
  Formats formats;
  formats.add(Format(rockpack_wheel_plugin(), "built-in"));
  formats.add(Format(rockpack_conda_plugin(), "built-in"));
  std::set<fs::path> loaded;
  for (const fs::path& file : plugins) {
    if (loaded.insert(fs::weakly_canonical(file)).second) formats.load(file);
  }
  if (!formats.find("archive")) formats.add(Format(rockpack_archive_plugin(), "built-in"));
  return formats;
}

// The config's plugins come before those of --plugin.
Formats load_formats(const Arguments& arguments, const std::optional<ConfigFile>& config) {
  std::vector<fs::path> files = config ? config->plugins() : std::vector<fs::path>();
  for (const std::string& file : arguments.values("--plugin")) files.emplace_back(file);
  return formats_with(files);
}

}  // namespace

std::optional<fs::path> find_config(const fs::path& folder) {
  for (const char* name : {default_config_name, "rockpack.yml"}) {
    // A dangling symlink counts as a config, so that reading it fails. Going on without the config would
    // silently drop its policy.
    if (fs::exists(fs::symlink_status(folder / name))) return (folder / name).lexically_normal();
  }
  return std::nullopt;
}

Formats builtin_formats() { return formats_with({}); }

std::vector<FormatInfo> describe(const Formats& formats) {
  std::vector<FormatInfo> infos;
  for (const Format& format : formats.all()) infos.push_back(format.info());
  return infos;
}

std::vector<FormatInfo> known_formats(const Arguments& arguments) {
  return describe(load_formats(arguments, open_config(arguments, {})));
}

Project load_project(const Arguments& arguments, const fs::path& config_file, ConfigUse use) {
  const std::optional<ConfigFile> file = open_config(arguments, config_file);
  // The members are assigned one by one. If an initializer in braces throws, gcc 12 destroys the earlier
  // members twice.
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

WriteSettings write_settings(const Config& config) {
  WriteSettings settings{.compression = config.compression};
  if (const std::string epoch = environment_variable("SOURCE_DATE_EPOCH"); !epoch.empty())
    settings.timestamp = parse_setting("SOURCE_DATE_EPOCH", std::string(trim(epoch)), parse_integer);
  if (settings.timestamp < 0) throw Error("SOURCE_DATE_EPOCH cannot be negative", ExitCode::usage);
  return settings;
}

WriteSettings cache_settings(const Arguments& arguments, const Config& config) {
  WriteSettings settings;
  if (!arguments.has("--no-cache"))
    settings.cache_folder = arguments.value("--cache-dir").value_or(default_cache_folder());
  if (config.cache_limit) settings.cache_limit = *config.cache_limit;
  return settings;
}

Operands find_operands(const std::vector<std::string>& paths, const std::vector<std::string>& gpus,
                       Project& project, Reporter& reporter) {
  Operands operands;
  std::vector<ArtifactRecord> records;
  std::map<std::pair<fs::path, ArtifactRecord::State>, ArtifactId> ids;
  const auto take = [&](const ArtifactRecord& record, bool is_named) {
    const auto [id, is_new] =
        ids.try_emplace({record.root / record.file, record.state}, static_cast<ArtifactId>(records.size()));
    if (is_new) records.push_back(record);
    if (is_named) add_once(operands.artifacts, id->second);
  };
  for (const std::string& path : paths) {
    if (!fs::exists(path)) throw Error(path + " does not exist", ExitCode::usage);
    if (fs::is_directory(path)) {
      for (const ArtifactRecord& record : Dist(fs::canonical(path), project.formats, reporter).read())
        take(record, true);
    } else if (const auto found = Dist::find_around(path, reporter)) {
      for (const ArtifactId id : found->first.ids()) take(found->first[id], id == found->second);
    } else {
      take(record_for_archive(path, parse_gpu_specs(gpus, project.config.rules), project.formats), true);
    }
  }
  operands.manifest = Manifest(std::move(records));
  learn_gpu_names(project.config, operands.manifest);
  return operands;
}

void add_excludes(const Arguments& arguments, Config& config) {
  append(config.defaults.exclude, arguments.values("--exclude"));
  for (PackageConfig& package : config.packages) append(package.exclude, arguments.values("--exclude"));
}

}  // namespace rockpack
