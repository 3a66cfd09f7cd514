#include <fmt/core.h>

#include "base/file.h"
#include "core/cli/console.h"
#include "core/cli/project.h"
#include "core/config/starter.h"
#include "formats/json.h"

namespace rockpack {
namespace {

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

Command init_command() {
  return {
      .summary = "Write a rockpack.yaml that fits the wheels or the install prefix in a folder",
      .operands = {{.name = "DIR", .help = "The project's folder; by default this one", .required = false}},
      .flags = {json_flag},
      .run = init};
}

}  // namespace rockpack
