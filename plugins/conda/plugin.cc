#include <rockpack/plugin.hpp>

#include "formats/error.h"
#include "plugins/conda/conda.h"

namespace rockpack::conda {
namespace {

// The SDK would keep only the message of an Error.
template <auto function, class Request>
auto keeping_advice(const sdk::Host& host, const Request& request) {
  try {
    return function(host, request);
  } catch (const Error& error) {
    const Diagnostic& first = error.diagnostics().front();
    throw sdk::Failure({first.message, first.notes, first.help});
  }
}

sdk::Format describe() {
  using Type = sdk::OptionSpec::Type;
  return {.name = "conda",
          .summary = "Conda packages, in a channel for conda, mamba and pixi",
          .suffixes = {".conda", ".tar.bz2"},
          .options = {{"build_number", Type::integer, "Tells rebuilds of one version apart"},
                      {"variant", Type::text, "Starts the build string, such as rocm63"},
                      {"depends", Type::list, "More dependencies; each replaces a derived one of its name"},
                      {"constrains", Type::list, "Limits on packages that need not be installed"},
                      {"run_exports", Type::list, "What packages built against this one depend on"},
                      {"name_map", Type::list, "PYPI=CONDA renames a requirement, and PYPI= drops it"}},
          .indexes_dist = true,
          .plan = keeping_advice<plan, sdk::PlanRequest>,
          .write = keeping_advice<write, sdk::WriteRequest>,
          .install = keeping_advice<install, sdk::InstallRequest>,
          .index = keeping_advice<index, std::vector<sdk::Change>>,
          .restamp = keeping_advice<restamp, sdk::RestampRequest>};
}

}  // namespace
}  // namespace rockpack::conda

ROCKPACK_EXPORT_FORMAT(rockpack::conda::describe())
