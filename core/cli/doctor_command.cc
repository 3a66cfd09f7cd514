#include "core/cli/console.h"
#include "core/cli/project.h"
#include "core/verify/machine.h"
#include "formats/json.h"

namespace rockpack {
namespace {

ExitCode doctor(const Arguments& arguments, Reporter& reporter) {
  const Config config = load_project(arguments, {}, ConfigUse::verifying).config;
  Environment environment(config.python, reporter);
  std::string level;
  Json checks = Json::array();
  Table rows = {{"check", "can run", "detail"}};
  for (const Capability& capability : find_capabilities(config, environment)) {
    // The level is the last capability that is available, apart from these two, which are not levels.
    if (capability.available && capability.name != "imports" && capability.name != "slurm")
      level = capability.name;
    checks.push_back(
        {{"name", capability.name}, {"available", capability.available}, {"detail", capability.detail}});
    rows.push_back({capability.name, capability.available ? "yes" : "no", capability.detail});
  }
  if (arguments.has("--json")) {
    print_json({{"level", level}, {"checks", checks}});
  } else {
    print_table(rows);
  }
  return ExitCode::done;
}

}  // namespace

Command doctor_command() {
  return {.summary = "Say what this machine can verify, and why not more",
          .flags = {python_flag, config_flag, plugin_flag, json_flag},
          .run = doctor};
}

}  // namespace rockpack
