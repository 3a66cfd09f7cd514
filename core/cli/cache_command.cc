#include <fmt/core.h>

#include "base/cache.h"
#include "base/text.h"
#include "core/cli/console.h"
#include "core/cli/project.h"
#include "formats/json.h"

namespace rockpack {
namespace {

Json to_json(const CacheUsage& usage) { return {{"entries", usage.entries}, {"bytes", usage.bytes}}; }

std::string describe(const CacheUsage& usage) {
  return count_of(usage.entries, "entry", "entries") + ", " + format_size(usage.bytes);
}

ExitCode run_cache(const Arguments& arguments, Reporter&) {
  const std::string action = arguments.value("ACTION").value_or("show");
  if (action != "show" && action != "clear")
    throw wrong_usage(fmt::format("'{}' is not an action of rockpack cache", action), "use show or clear");
  const fs::path folder = arguments.value("--cache-dir").value_or(default_cache_folder());
  if (folder.empty())
    throw Error(Diagnostic{.message = "there is no cache, since neither XDG_CACHE_HOME nor HOME is set",
                           .help = "name one with --cache-dir"});

  const CacheUsage removed = action == "clear" ? trim_cache(folder, 0) : CacheUsage();
  const CacheUsage usage = cache_usage(folder);
  Json report = to_json(usage);
  report["folder"] = folder.string();
  if (action == "clear") report["removed"] = to_json(removed);
  const std::string summary = action == "clear" ? "removed " + describe(removed) : describe(usage);
  print_report(arguments, report, {folder.string() + ": " + summary});
  return ExitCode::done;
}

}  // namespace

Command cache_command() {
  return {.summary = "Show or clear the cache of compressed files and of results",
          .operands = {{.name = "ACTION",
                        .help = "Either show, which is the default, or clear",
                        .required = false}},
          .flags = {cache_folder_flag, json_flag},
          .run = run_cache};
}

}  // namespace rockpack
