#include "base/file.h"
#include "core/cli/console.h"
#include "core/cli/project.h"
#include "core/report/report.h"

namespace rockpack {
namespace {

ExitCode run_inspect(const Arguments& arguments, Reporter& reporter) {
  const Project project = load_release_project(arguments);
  const fs::path path = arguments.text("FILE");
  const std::optional<std::string> page = arguments.value("--html");
  if (std::error_code absent; page && fs::equivalent(*page, path, absent))
    throw Error("--html names the file that is being inspected", ExitCode::usage);

  const std::vector<Inspection> inspections =
      inspect(path, {project.formats, project.config, cache_settings(arguments, project.config), reporter});
  if (page) {
    write_file(*page, html_report(fs::canonical(path).filename(), inspections, project.config));
    print_progress("wrote " + *page);
  }
  if (arguments.has("--json")) {
    print_json_text(json_report(inspections, project.config));
  } else {
    print_tables(text_report(inspections, project.config));
  }
  return ExitCode::done;
}

}  // namespace

Command inspect_command() {
  return {
      .summary = "Show what a file, a package or a dist holds and needs, and which GPUs it covers",
      .details =
          "A table gives the size of each library's code for each GPU. In it, `shared` means that code for a "
          "generic target covers the GPU, and `partial` that only some of the library's bundles, or only the "
          "other xnack mode, have it. `missing` means that the package was built for the GPU and the library "
          "lacks it, and `-` that nobody asked for it. `excused` means that AMD leaves it out on purpose, "
          "the config waives it, or the data only tunes speed. A package in a dist also shows its evidence, "
          "and why each file is there.",
      .operands = {{.name = "FILE", .help = "An ELF file, a package or a dist folder"}},
      .flags =
          {{.names = "--html",
            .value = "FILE",
            .help =
                "Also write the report as one self-contained page, with a treemap and the dependency graph"},
           cache_folder_flag,
           no_cache_flag,
           config_flag,
           plugin_flag,
           json_flag},
      .run = run_inspect};
}

}  // namespace rockpack
