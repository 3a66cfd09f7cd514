// auditwheel's `repair` command line. The folder that it writes holds wheels and nothing else, since the
// next step of such a pipeline often uploads all that is in it.
#include <fmt/core.h>

#include "base/parallel.h"
#include "base/process.h"
#include "core/cli/build_inputs.h"
#include "core/cli/commands.h"
#include "core/plan/build.h"
#include "core/support/console.h"

namespace rockpack {
namespace {

std::string flag_or_variable(const Arguments& arguments, const std::string& flag,
                             const std::string& variable) {
  return arguments.value(flag).value_or(environment_variable(variable));
}

void apply_auditwheel_flags(const Arguments& arguments, Config& config) {
  const std::string platform = flag_or_variable(arguments, "--plat", "AUDITWHEEL_PLAT");
  const std::string level =
      flag_or_variable(arguments, "--zip-compression-level", "AUDITWHEEL_ZIP_COMPRESSION_LEVEL");
  if (level.size() > 1 || level.find_first_not_of("0123456789") != std::string::npos)
    throw Error("the zip compression level is 0 to 9, not " + level, ExitCode::usage);
  if (!level.empty())
    config.compression = level <= "3"   ? Compression::fast
                         : level <= "6" ? Compression::standard
                                        : Compression::best;

  config.each_gpu = false;
  std::erase_if(config.packages, [](const PackageConfig& package) { return package.wheel.empty(); });
  for (PackageConfig& package : config.packages) {
    package.formats = {"wheel"};
    FormatOptions& options = package.options["wheel"];
    if (!platform.empty() && platform != "auto") options["platform"] = {platform};
    if (arguments.has("--only-plat")) options["only_platform"] = {"true"};
    if (arguments.has("--no-update-tags")) options["update_tags"] = {"false"};
    if (const std::optional<std::string> suffix = arguments.value("--lib-sdir"))
      options["libs_folder"] = {*suffix};
  }
}

// strip works on files, so this alone needs scratch space.
void strip_binaries(Payload& payload, const fs::path& scratch) {
  parallel_for(payload.entries.size(), [&](size_t index) {
    Entry& entry = payload.entries[index];
    if (!entry.elf || !entry.elf->is_dynamic()) return;
    const fs::path copy = scratch / std::to_string(index);
    OutputFile output(copy);
    output.append(entry.content);
    check_zip_sources(entry.content);
    output.commit();
    const ProgramResult result = run_program({.arguments = {"strip", "--strip-all", copy}});
    if (!result.succeeded()) {
      throw Error(Diagnostic{.message = fmt::format("strip {} on {}", describe_ending(result), entry.path),
                             .notes = {result.errors}});
    }
    entry.content = Content::of_file(copy);
  });
}

ExitCode run_repair(const Arguments& arguments) {
  Project project = load_build_project(arguments, arguments.values("WHEEL"));
  apply_auditwheel_flags(arguments, project.config);
  const fs::path folder = arguments.value("--wheel-dir").value_or("wheelhouse");
  const WriteSettings settings = build_write_settings(arguments, project.config);

  std::vector<Payload> payloads = stage(project.config);
  std::optional<TemporaryFolder> scratch;
  if (arguments.has("--strip")) {
    scratch.emplace();
    for (size_t i = 0; i < payloads.size(); ++i)
      strip_binaries(payloads[i], scratch->path() / std::to_string(i));
  }
  const Build build(payloads, project.config, project.formats);
  ExitCode code = ExitCode::done;
  for (const PlannedArtifact& artifact : build.artifacts()) {
    const fs::path path = folder / artifact.plan.file;
    if (const std::optional<std::string> failure = build.failure_of(artifact)) {
      print_progress(fmt::format("{} was not written: {}", path.string(), *failure));
      code = ExitCode::check_failed;
    } else if (is_over_max_size(artifact, build.write_archive(artifact, folder, settings))) {
      fs::remove(path);
      code = ExitCode::check_failed;
    } else {
      print_result(path);
    }
  }
  return code;
}

}  // namespace

Command repair_command() {
  std::vector<Flag> flags{
      {.names = "-w,--wheel-dir", .value = "DIR", .help = "Write the wheels here, instead of wheelhouse"},
      {.names = "--plat",
       .value = "TAG",
       .help = "Fail unless the wheel fits this tag; AUDITWHEEL_PLAT is the default"},
      {.names = "--only-plat", .help = "Give it that tag alone, though it may fit an older one"},
      {.names = "--no-update-tags", .help = "Keep the input's platform tags"},
      {.names = "-L,--lib-sdir",
       .value = "SUFFIX",
       .help = "Bundle libraries in <name>SUFFIX, instead of <name>.libs"},
      {.names = "--strip", .help = "Strip the symbols of programs and libraries, with the strip on PATH"},
      {.names = "-z,--zip-compression-level",
       .value = "N",
       .help = "0 to 3 is fast, 4 to 6 the default, 7 to 9 best"},
  };
  for (const std::vector<Flag>& more : {writing_flags(), staging_flags()})
    flags.insert(flags.end(), more.begin(), more.end());
  return {.summary = "Make wheels portable, with auditwheel's flags",
          .operands = {{.name = "WHEEL", .help = "The wheels to repair", .repeatable = true}},
          .flags = flags,
          .run = run_repair};
}

}  // namespace rockpack
