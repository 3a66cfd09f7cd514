#include "plugins/archive/archive.h"
#include "plugins/builtin_support.h"

namespace rockpack::archives {
namespace {

sdk::Format describe_format() {
  using Type = sdk::OptionSpec::Type;
  return {.name = "archive",
          .summary = "A .tar.zst or .tar.gz that runs from wherever it is unpacked",
          .suffixes = {".tar.zst", ".tar.gz"},
          .options = {{"compression",
                       Type::text,
                       "With `gzip` the file is a .tar.gz, which needs no zstd program on the user's "
                       "machine. The default is `zstd`",
                       {"zstd", "gzip"}},
                      {"folder", Type::text,
                       "A top folder for all of the files. Packages that need each other must have the same "
                       "one. The default is no folder"}},
          .plan = keeping_help<plan>,
          .write = keeping_help<write>,
          .install = keeping_help<install>,
          .restamp = keeping_help<restamp>};
}

}  // namespace
}  // namespace rockpack::archives

ROCKPACK_EXPORT_FORMAT(rockpack::archives::describe_format())
