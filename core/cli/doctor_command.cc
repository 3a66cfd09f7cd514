#include "core/cli/commands.h"
#include "core/cli/project.h"
#include "core/support/console.h"
#include "core/support/json.h"
#include "core/verify/abilities.h"

namespace rockpack {
namespace {

ExitCode doctor(const Arguments& arguments) {
  std::string level;
  Json checks = Json::array();
  std::vector<std::vector<std::string>> rows = {{"check", "can run", "detail"}};
  for (const Ability& ability : find_abilities(load_release_project(arguments).config)) {
    if (ability.available && ability.name != "imports" && ability.name != "slurm") level = ability.name;
    checks.push_back({{"name", ability.name}, {"available", ability.available}, {"detail", ability.detail}});
    rows.push_back({ability.name, ability.available ? "yes" : "no", ability.detail});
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
          .flags = {python_flag(), config_flag(), plugin_flag(), json_flag()},
          .run = doctor};
}

}  // namespace rockpack
