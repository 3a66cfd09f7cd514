#include "core/cli/format_list.h"

#include <fmt/core.h>

#include <set>

#include "core/cli/help.h"
#include "plugins/builtin.h"

namespace rockpack {

std::optional<fs::path> find_config(const fs::path& folder) {
  for (const char* name : {default_config_name, "rockpack.yml"}) {
    // A dangling link counts, and is reported: going on without the config would drop its policy.
    if (fs::exists(fs::symlink_status(folder / name))) return (folder / name).lexically_normal();
  }
  return std::nullopt;
}

std::optional<ConfigFile> open_config(const Arguments& arguments, const fs::path& named) {
  if (!named.empty()) return ConfigFile(named);
  if (const auto given = arguments.value("--config")) return ConfigFile(*given);
  if (const auto found = find_config(".")) return ConfigFile(*found);
  return std::nullopt;
}

Formats load_formats(const Arguments& arguments, const std::optional<ConfigFile>& config) {
  Formats formats;
  formats.add(Format(rockpack_wheel_plugin(), "built-in"));
  formats.add(Format(rockpack_conda_plugin(), "built-in"));

  std::vector<fs::path> files = config ? config->plugins() : std::vector<fs::path>();
  for (const std::string& file : arguments.values("--plugin")) files.emplace_back(file);
  std::set<fs::path> loaded;
  for (const fs::path& file : files) {
    if (loaded.insert(fs::weakly_canonical(file)).second) formats.load(file);
  }
  return formats;
}

std::vector<FormatInfo> describe(const Formats& formats) {
  std::vector<FormatInfo> infos;
  for (const Format& format : formats.all()) infos.push_back(format.info());
  return infos;
}

std::string to_string(OptionSpec::Type type) {
  switch (type) {
    case OptionSpec::Type::boolean:
      return "boolean";
    case OptionSpec::Type::integer:
      return "integer";
    case OptionSpec::Type::list:
      return "list";
    case OptionSpec::Type::text:
      break;
  }
  return "text";
}

std::string options_help(const Formats& formats) {
  std::string text;
  for (const FormatInfo& format : describe(formats)) {
    std::vector<HelpRow> rows;
    for (const OptionSpec& option : format.options) {
      rows.push_back({fmt::format("{} ({})", option.name, to_string(option.type)),
                      description_of({.help = option.help, .choices = option.choices})});
    }
    text +=
        help_section(fmt::format("Format {0}, with its keys under options.{0} in the config", format.name),
                     rows.empty() ? std::vector<HelpRow>{{"(none)", "It has no options"}} : rows);
  }
  return text;
}

}  // namespace rockpack
