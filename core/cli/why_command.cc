#include <fmt/core.h>

#include "core/cli/build_inputs.h"
#include "core/cli/commands.h"
#include "core/plan/build.h"
#include "core/stage/why.h"
#include "core/support/console.h"
#include "formats/json.h"

namespace rockpack {
namespace {

std::string verb_for(Reason::Kind reason) {
  switch (reason) {
    case Reason::Kind::needed:
      return "needs ";
    case Reason::Kind::opened_by_name:
      return "opens by name ";
    case Reason::Kind::data:
      return "looks beside itself for ";
    case Reason::Kind::included:
      return "gets, by --include, ";
    default:
      return "";
  }
}

void print_chain(const std::string& package, const Chain& chain) {
  for (size_t depth = 0; depth < chain.steps.size(); ++depth) {
    const ChainStep& step = chain.steps[depth];
    const bool is_last = depth + 1 == chain.steps.size();
    const std::string origin = is_last && !chain.supplier.empty() ? chain.supplier : step.source.string();
    const std::string start =
        depth == 0 ? package + " has " : std::string(2 * depth, ' ') + verb_for(step.reason);
    print_result(start + step.path + (origin.empty() ? "" : " (" + origin + ")"));
  }
}

Json chain_as_json(const std::string& package, const Chain& chain) {
  Json steps = Json::array();
  for (const ChainStep& step : chain.steps)
    steps.push_back(
        {{"path", step.path}, {"reason", to_string(step.reason)}, {"source", step.source.string()}});
  return {{"package", package}, {"steps", steps}, {"supplier", chain.supplier}};
}

ExitCode run_why(const Arguments& arguments) {
  const std::string name = arguments.value("NAME").value_or("");
  const Project project = load_build_project(arguments, arguments.values("INPUT"));
  Json chains = Json::array();
  for (const Payload& payload : stage(project.config)) {
    for (const Chain& chain : explain(payload, name)) {
      chains.push_back(chain_as_json(payload.package.name, chain));
      if (!arguments.has("--json")) print_chain(payload.package.name, chain);
    }
  }
  if (chains.empty()) {
    throw Error(Diagnostic{.message = fmt::format("no package has or needs {}", name),
                           .help = "`rockpack build --dry-run` lists every file"});
  }
  if (arguments.has("--json")) print_json({{"chains", chains}});
  return ExitCode::done;
}

}  // namespace

Command why_command() {
  std::vector<Flag> flags = staging_flags();
  flags.push_back(json_flag());
  return {.summary = "Print the chain that brings a file into a package",
          .operands = {{.name = "NAME",
                        .help = "A file or library: its name, its path in the package, or a glob"},
                       {.name = "INPUT",
                        .help = "A wheel or a config; rockpack.yaml if there is none",
                        .required = false}},
          .flags = flags,
          .run = run_why};
}

}  // namespace rockpack
