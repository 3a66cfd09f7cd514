#include "plugins/builtin_support.h"
#include "plugins/conda/conda.h"

namespace rockpack::conda {
namespace {

sdk::Format describe_format() {
  using Type = sdk::OptionSpec::Type;
  return {.name = "conda",
          .summary = "Conda packages, in a channel for conda, mamba and pixi",
          .suffixes = {".conda", ".tar.bz2"},
          .options =
              {{"build_number", Type::integer,
                "A number that tells rebuilds of one version apart. The default is the number in the wheel's "
                "build tag, or else 0"},
               {"variant", Type::text,
                "A word that starts the build string, such as `rocm63` in `rocm63_py311abi3_1`"},
               {"depends", Type::list,
                "More dependencies, in conda's spelling. Each replaces a derived one of the same name"},
               {"constrains", Type::list, "Limits on packages that need not be installed"},
               {"run_exports", Type::list,
                "The weak run exports, which packages built against this one depend on. They replace the "
                "derived ones"},
               {"name_map", Type::list,
                "`PYPI=CONDA` renames a requirement, and `PYPI=` drops it. These add to the built-in names"}},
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
