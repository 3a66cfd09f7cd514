// The commands about the config itself: `check`, `schema` and `init`.
#include <fmt/core.h>

#include "base/file.h"
#include "base/text.h"
#include "core/cli/console.h"
#include "core/cli/help.h"
#include "core/cli/project.h"
#include "core/config/config_file.h"
#include "core/rocm/gpus.h"
#include "formats/json.h"

namespace rockpack {
namespace {

Json package_json(const PackageConfig& package, const Config& config) {
  Json files = Json::array();
  for (const FileMapping& mapping : package.files)
    files.push_back({{"source", mapping.source.string()}, {"destination", mapping.destination}});
  return {{"name", package.name},
          {"version", package.version},
          {"wheel", package.wheel.string()},
          {"files", files},
          {"components", package.components},
          {"formats", config.formats_of(package)},
          {"gpus", package.gpus ? Json(*package.gpus) : Json()},
          {"runtime", to_string(package.runtime)},
          {"include", package.include},
          {"exclude", package.exclude},
          {"max_size", package.max_size ? Json(*package.max_size) : Json()},
          {"options", package.options}};
}

Json format_json(const FormatInfo& format) {
  Json options = Json::array();
  for (const OptionSpec& option : format.options) {
    options.push_back({{"name", option.name},
                       {"type", to_string(option.type)},
                       {"help", option.help},
                       {"choices", option.choices}});
  }
  return {{"name", format.name}, {"summary", format.summary}, {"options", options}};
}

Json project_json(const Project& project) {
  const Config& config = project.config;
  Json report = {{"config", config.file.string()}};
  for (const char* list : {"gpus", "packages", "tests", "channels", "formats"}) report[list] = Json::array();
  for (const GpuSpec& spec : parse_gpu_specs(config.gpus, config.rules))
    report["gpus"].push_back({{"name", spec.name}, {"targets", spec.targets}});
  for (const PackageConfig& package : config.packages)
    report["packages"].push_back(package_json(package, config));
  for (const TestConfig& test : config.verify.tests) {
    report["tests"].push_back(
        {{"name", test.name},
         {"run", test.run},
         {"needs_gpu", test.needs_gpu()},
         {"level", to_string(test.level)},
         {"isolate", test.isolate},
         {"timeout_seconds",
          test.timeout ? Json(std::chrono::duration<double>(*test.timeout).count()) : Json()}});
  }
  for (const ChannelConfig& channel : config.channels) {
    report["channels"].push_back(
        {{"name", channel.name}, {"url", channel.url}, {"require", to_string(channel.require)}});
  }
  for (const FormatInfo& format : describe(project.formats)) report["formats"].push_back(format_json(format));
  return report;
}

void print_project(const Project& project) {
  const Config& config = project.config;
  Table rows = {{"PACKAGE", "VERSION", "FORMATS", "RUNTIME"}};
  for (const PackageConfig& package : config.packages) {
    rows.push_back({package.name.empty() ? package.wheel.filename().string() : package.name,
                    package.version.empty() ? "its own" : package.version,
                    join(config.formats_of(package), ", "), to_string(package.runtime)});
  }
  std::vector<std::string> gpus;
  for (const GpuSpec& spec : parse_gpu_specs(config.gpus, config.rules)) gpus.push_back(spec.name);

  print_result(fmt::format("{} is valid.\n", config.file.string()));
  if (!config.packages.empty()) print_table(rows);
  print_result("GPUs: " + (gpus.empty() ? "all that the inputs have" : join(gpus, ", ")) +
               options_help(describe(project.formats)));
}

ExitCode run_check(const Arguments& arguments, Reporter&) {
  const Project project = load_project(arguments, arguments.text("CONFIG"));
  if (project.config.file.empty()) {
    throw wrong_usage(fmt::format("there is no {} here", default_config_name),
                      "name a config, or write one with `rockpack init`");
  }
  Diagnostics diagnostics;
  review_config(project.config, diagnostics);
  diagnostics.throw_if_errors(ExitCode::usage);
  print_diagnostics(diagnostics.all());
  if (arguments.has("--json")) {
    print_json(project_json(project));
  } else {
    print_project(project);
  }
  return ExitCode::done;
}

ExitCode print_schema(const Arguments& arguments, Reporter&) {
  print_json_text(to_json_schema(config_shape(known_formats(arguments))));
  return ExitCode::done;
}

ExitCode init(const Arguments& arguments, Reporter& reporter) {
  const fs::path folder = arguments.value("DIR").value_or(".");
  if (!fs::is_directory(folder))
    throw Error(fmt::format("{} is not a folder", folder.string()), ExitCode::usage);
  if (const std::optional<fs::path> existing = find_config(folder)) {
    throw Error(Diagnostic{.message = fmt::format("{} already exists", existing->string()),
                           .help = "edit it, or move it away first"});
  }

  std::vector<std::string> formats;
  for (const FormatInfo& format : describe(builtin_formats())) formats.push_back(format.name);
  const StarterConfig starter = starter_config(fs::canonical(folder), formats);
  const fs::path file = (folder / default_config_name).lexically_normal();
  write_file(file, starter.text);

  if (!starter.found_inputs) {
    reporter.warning({.message = "found no wheel and no install prefix, so the package's path is a guess",
                      .help = "build first or fix the path, then run `rockpack check`"});
  }
  print_report(arguments, {{"config", file.string()}, {"found_inputs", starter.found_inputs}},
               {"wrote " + file.string()});
  return ExitCode::done;
}

}  // namespace

Command check_command() {
  return {.summary = "Check a config and its inputs, and build nothing",
          .details =
              "It checks the keys, the GPU names, the components, the formats' options, and that the inputs "
              "exist.",
          .operands = {{.name = "CONFIG",
                        .help = "The config to check. Naming it here is the same as giving --config",
                        .required = false}},
          .flags = {config_flag, plugin_flag, json_flag},
          .run = run_check};
}

Command schema_command() {
  return {.summary = "Print the config's JSON Schema, for editors",
          .details =
              "The schema includes your plugins' options. Save it as rockpack.schema.json, and start the "
              "config with `# yaml-language-server: $schema=rockpack.schema.json`.",
          .flags = {config_flag, plugin_flag, json_flag},
          .run = print_schema};
}

Command init_command() {
  return {.summary = "Write a rockpack.yaml that fits the wheels or the install prefix in a folder",
          .details = "It never overwrites a config.",
          .operands = {{.name = "DIR",
                        .help = "The project's folder. The default is the current one",
                        .required = false}},
          .flags = {json_flag},
          .run = init};
}

}  // namespace rockpack
