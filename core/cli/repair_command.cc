// auditwheel's `repair` command line. The folder that it writes holds wheels and nothing else, since the
// next step of such a pipeline often uploads all that is in it.

#include <algorithm>

#include "base/process.h"
#include "base/text.h"
#include "core/check/check.h"
#include "core/cli/build_inputs.h"
#include "core/cli/build_report.h"
#include "core/cli/console.h"
#include "core/dist/write.h"
#include "core/plan/plan.h"
#include "core/stage/stage.h"
#include "core/stage/strip.h"

namespace rockpack {
namespace {

const std::vector<std::string> patchers{"patchelf", "lief-patchelf", "none"};

// The config's `elf_editor` chooses what edits ELF files. So auditwheel's --patcher matters only when it is
// `none`, which forbids edits.
bool allows_edits(const Arguments& arguments) {
  const std::string patcher =
      arguments.value("--patcher").value_or(environment_variable("AUDITWHEEL_PATCHER"));
  if (!patcher.empty() && std::ranges::count(patchers, patcher) == 0)
    throw Error("the patcher is one of " + join(patchers, ", ") + ", not " + patcher, ExitCode::usage);
  return patcher != "none";
}

// Throws if any ELF file would be edited. The content of an untouched file is a single piece.
void refuse_edits(const Plans& plans) {
  std::vector<std::string> edited;
  for (const Plan& each : plans) {
    for (const PackageFile& file : each.files)
      if (file.elf && file.staged && file.content.pieces().size() > 1) edited.push_back(file.archive_path);
  }
  if (edited.empty()) return;
  throw Error({.message = "the patcher is none, but " + count_of(edited.size(), "file") + " would be edited",
               .notes = first_few(edited, 5),
               .help = "give --patcher patchelf, or leave the libraries to the user with --exclude"});
}

void apply_auditwheel_flags(const Arguments& arguments, Config& config) {
  const std::string platform = arguments.value("--plat").value_or(environment_variable("AUDITWHEEL_PLAT"));
  const std::string level = arguments.value("--zip-compression-level")
                                .value_or(environment_variable("AUDITWHEEL_ZIP_COMPRESSION_LEVEL"));
  if (level.size() > 1 || level.find_first_not_of("0123456789") != std::string::npos)
    throw Error("the zip compression level is 0 to 9, not " + level, ExitCode::usage);
  if (!level.empty())
    config.compression = level <= "3"   ? Compression::fast
                         : level <= "6" ? Compression::standard
                                        : Compression::best;

  config.loader = auditwheel_search_path(arguments);
  config.each_gpu = config.split_gpus = config.split_debug = false;
  std::erase_if(config.packages, [](const PackageConfig& package) { return package.wheel.empty(); });
  for (PackageConfig& package : config.packages) {
    package.formats = {"wheel"};
    FormatOptions& options = package.options["wheel"];
    if (!platform.empty() && platform != "auto") options["platform"] = {platform};
    if (arguments.has("--only-plat")) options["only_platform"] = {"true"};
    if (arguments.has("--disable-isa-ext-check")) options["check_isa"] = {"false"};
    if (arguments.has("--no-update-tags")) options["update_tags"] = {"false"};
    if (const std::optional<std::string> suffix = arguments.value("--lib-sdir"))
      options["libs_folder"] = {*suffix};
  }
}

ExitCode run_repair(const Arguments& arguments, Reporter& reporter) {
  const bool may_edit = allows_edits(arguments);
  Project project = load_build_project(arguments, arguments.values("WHEEL"));
  apply_auditwheel_flags(arguments, project.config);
  const fs::path folder = arguments.value("--wheel-dir").value_or("wheelhouse");
  const auto& [config, formats] = project;
  const Writer writer{config, formats, build_write_settings(arguments, config), reporter};
  Environment environment(config.python, reporter);

  PackageGraph graph = stage(config, environment, reporter);
  strip_binaries(graph, writer.settings.stripping, config.rules, reporter);
  const Plans plans = plan(graph, config, formats, writer.settings, reporter);
  if (!may_edit) refuse_edits(plans);
  const Findings findings = check(plans, config, environment, reporter);
  const std::vector<fs::path> wheels = write_archives(plans, findings, folder, writer);

  for (const fs::path& wheel : wheels) print_result(wheel);
  print_machine_needs(findings);
  if (wheels.size() == plans.size()) return ExitCode::done;
  const auto was_not_judged = [](const PlanFindings& found) {
    return !found.failure && std::ranges::count(found.checks, Outcome::not_run, &Check::outcome) > 0;
  };
  const size_t not_judged = std::ranges::count_if(findings, was_not_judged);
  return wheels.size() + not_judged == plans.size() ? ExitCode::not_run : ExitCode::check_failed;
}

}  // namespace

Command repair_command() {
  const std::vector<Flag> own{
      {.names = "-w,--wheel-dir",
       .value = "DIR",
       .help = "Write the wheels to this folder. The default is ./wheelhouse"},
      {.names = "--plat",
       .value = "TAG",
       .help = "Fail unless the wheel fits this platform tag. The default is $AUDITWHEEL_PLAT"},
      {.names = "--only-plat",
       .help = "Give the wheel only the tag of --plat, even if it also fits an older one"},
      {.names = "--no-update-tags", .help = "Keep the input's platform tags"},
      {.names = "-L,--lib-sdir",
       .value = "SUFFIX",
       .help = "Bundle libraries in <name>SUFFIX, instead of <name>.libs"},
      {.names = "-z,--zip-compression-level",
       .value = "N",
       .help = "Choose the compression: 0 to 3 mean fast, 4 to 6 the default, and 7 to 9 best"},
      {.names = "--patcher",
       .value = "NAME",
       .help = "With `none`, fail if an ELF file needs an edit. The other values change nothing",
       .choices = patchers},
  };
  return {.summary = "Make wheels portable, with auditwheel's flags",
          .operands = {{.name = "WHEEL", .help = "The wheels to repair", .repeatable = true}},
          .flags = join_flags({own, auditwheel_flags(), writing_flags(), staging_flags()}),
          .run = run_repair};
}

}  // namespace rockpack
