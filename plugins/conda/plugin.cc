#include "plugins/builtin_support.h"
#include "plugins/conda/conda.h"

namespace rockpack::conda {
namespace {

sdk::Format describe_format() {
  using Type = sdk::OptionSpec::Type;
  return {.name = "conda",
          .summary = "Conda packages, in a channel for conda, mamba and pixi",
          .suffixes = {".conda", ".tar.bz2"},
          .options = {{"build_number", Type::integer, "Distinguishes rebuilds of one version"},
                      {"variant", Type::text, "Starts the build string, such as rocm63"},
                      {"depends", Type::list, "More dependencies; each replaces a derived one of its name"},
                      {"constrains", Type::list, "Limits on packages that need not be installed"},
                      {"run_exports", Type::list, "What packages built against this one depend on"},
                      {"name_map", Type::list, "PYPI=CONDA renames a requirement, and PYPI= drops it"}},
          .indexes_dist = true,
          .plan = keeping_help<plan>,
          .write = keeping_help<write>,
          .install = keeping_help<install>,
          .index = keeping_help<index>,
          .restamp = keeping_help<restamp>,
          .dependencies = sdk::DependencyKind::conda,
          .removes = true};
}

}  // namespace
}  // namespace rockpack::conda

ROCKPACK_EXPORT_FORMAT(rockpack::conda::describe_format())
