#include <fmt/core.h>

#include "core/cli/build_inputs.h"
#include "core/cli/console.h"
#include "core/stage/stage.h"
#include "core/stage/why.h"
#include "formats/json.h"

namespace rockpack {
namespace {

std::string verb_for(Reason::Kind reason) {
  static const std::map<Reason::Kind, std::string> verbs = {
      {Reason::Kind::needed, "needs "},
      {Reason::Kind::opened_by_name, "opens by name "},
      {Reason::Kind::data, "looks beside itself for "},
      {Reason::Kind::included, "gets, by --include, "},
      {Reason::Kind::environment, "has its variables set by "}};
  return verbs.contains(reason) ? verbs.at(reason) : "";
}

void print_chain(const std::string& package, const Chain& chain) {
  for (size_t depth = 0; depth < chain.steps.size(); ++depth) {
    const ChainStep& step = chain.steps[depth];
    const bool is_last = depth + 1 == chain.steps.size();
    const std::string origin = is_last && !chain.provider.empty() ? chain.provider : step.source.string();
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
  return {{"package", package}, {"steps", steps}, {"supplier", chain.provider}};
}

ExitCode run_why(const Arguments& arguments, Reporter& reporter) {
  const std::string name = arguments.text("NAME");
  const Project project = load_build_project(arguments, arguments.values("INPUT"));
  Environment environment(project.config.python, reporter);
  const PackageGraph graph = stage(project.config, environment, reporter);

  Json chains = Json::array();
  for (const PackageId package : graph.packages()) {
    for (const Chain& chain : explain(graph, package, name)) {
      chains.push_back(chain_as_json(graph[package].config.name, chain));
      if (!arguments.has("--json")) print_chain(graph[package].config.name, chain);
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
  return {.summary = "Print the chain that brings a file into a package",
          .operands = {{.name = "NAME",
                        .help = "A file or library: its name, its path as --dry-run prints it, or a glob"},
                       {.name = "INPUT",
                        .help = "A wheel or a config. The default is rockpack.yaml",
                        .required = false}},
          .flags = join_flags({staging_flags(), {json_flag}}),
          .run = run_why};
}

}  // namespace rockpack
