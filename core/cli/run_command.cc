#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/cli/project.h"
#include "core/rocm/gpus.h"
#include "core/verify/verify.h"

namespace rockpack {
namespace {

// Returns the target of each stand-in GPU. Unlike in other commands, naming a GPU twice gives two of them,
// unless the list also has a family.
std::vector<std::string> targets_in(const std::vector<std::string>& lists, const Rules& rules) {
  std::vector<std::string> targets;
  for (const GpuSpec& spec : parse_gpu_specs(lists, rules)) {
    if (spec.is_nvidia())
      throw Error("the stand-in GPU is AMD's, so it cannot be " + spec.name, ExitCode::usage);
    if (spec.kind == GpuSpec::Kind::family) return amd_targets(parse_gpu_specs(lists, rules));
  }
  for (const std::string& name : split(join(lists, ","), ",; "))
    append(targets, amd_targets(parse_gpu_specs({name}, rules)));
  if (targets.empty()) throw Error("--gpu names no GPU", ExitCode::usage);
  return targets;
}

// Chooses the package of a dist that its users would ask for. It prefers one that fits the GPUs, is in the
// config's first format and fits the Python, then an application, then the one that needs the most siblings.
// The rest of the dist is installed beside it.
ArtifactId choose_package(const Manifest& manifest, const std::vector<std::string>& targets,
                          const VerifyContext& context) {
  const auto rank = [&](ArtifactId id) {
    const ArtifactRecord& record = manifest[id];
    const Rules& rules = terms_of(record, context.config).rules;
    const auto is_built_for = [&](const std::string& target) {
      return record.gpus.empty() || std::ranges::any_of(record.gpus, [&](const std::string& gpu) {
               return names_gpu(gpu, target, rules);
             });
    };
    const std::optional<Python> python = context.environment.pythons().find(record.python);
    return std::tuple(record.has_file(), std::ranges::count_if(targets, is_built_for),
                      record.format == context.config.formats.front(),
                      python && record.python.accepts(python->version), record.role == Role::application,
                      manifest.all_siblings(id).size());
  };
  const ArtifactId best = std::ranges::max(manifest.ids(), {}, rank);
  if (!manifest[best].has_file()) throw Error("the dist has no package, since its build failed");
  return best;
}

ExitCode run_run(const Arguments& arguments, Reporter& reporter) {
  Project project =
      load_project(arguments, {}, arguments.has("--package") ? ConfigUse::verifying : ConfigUse::releasing);
  Config& config = project.config;
  add_excludes(arguments, config);
  const Operands operands = find_operands(arguments.values("--package"), {}, project, reporter);
  const RunRequest request{targets_in(arguments.values("--gpu"), config.rules), arguments.values("COMMAND"),
                           arguments.has("--verbose"), !arguments.has("--no-isolate")};
  Environment environment(config.python, reporter);
  const VerifyContext context{config, project.formats, environment, reporter};
  reporter.status(fmt::format("running over a stand-in {}, which executes no GPU instructions",
                              join(request.targets, ", ")));
  if (operands.artifacts.empty()) return static_cast<ExitCode>(run_over_stand_in(request, context));

  const bool is_dist = fs::is_directory(arguments.text("--package"));
  const ArtifactId id =
      is_dist ? choose_package(operands.manifest, request.targets, context) : operands.artifacts.front();
  const bool with_rest = is_dist || needs_device_package(operands.manifest[id].split_role);
  return static_cast<ExitCode>(run_over_stand_in(request, operands.manifest, id, with_rest, context));
}

}  // namespace

Command run_command() {
  return {
      .summary = "Run a command over stand-in GPUs, which execute no instructions",
      .details = "It ends with the command's exit code.",
      .operands = {{.name = "COMMAND",
                    .help = "The program and its arguments, after --",
                    .repeatable = true,
                    .may_be_empty = true}},
      .flags =
          {{.names = "--gpu",
            .value = "LIST",
            .help = "Make a stand-in GPU for each of these targets or products",
            .repeatable = true,
            .required = true},
           {.names = "--package",
            .value = "DIST|FILE",
            .help = "Install this dist or package first, and hide this machine's ROCm and the build folders"},
           {.names = "--no-isolate", .help = "With --package, hide nothing"},
           python_flag,
           exclude_flag,
           config_flag,
           plugin_flag},
      .run = run_run};
}

}  // namespace rockpack
