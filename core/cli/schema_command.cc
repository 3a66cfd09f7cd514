#include "core/cli/console.h"
#include "core/cli/project.h"

namespace rockpack {
namespace {

ExitCode print_schema(const Arguments& arguments, Reporter&) {
  print_json_text(to_json_schema(config_shape(known_formats(arguments))));
  return ExitCode::done;
}

}  // namespace

Command schema_command() {
  return {.summary = "Print the config's JSON Schema, for editors",
          .flags = {config_flag, plugin_flag, json_flag},
          .run = print_schema};
}

}  // namespace rockpack
