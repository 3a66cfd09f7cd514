// `rockpack build`. Its passes are listed in order in run_build, and ARCHITECTURE.md describes them.
#include <algorithm>

#include "core/channel/release.h"
#include "core/check/check.h"
#include "core/cli/build_inputs.h"
#include "core/cli/build_report.h"
#include "core/cli/channel_flags.h"
#include "core/cli/console.h"
#include "core/cli/help.h"
#include "core/config/test_packages.h"
#include "core/dist/rebuild.h"
#include "core/dist/write.h"
#include "core/plan/plan.h"
#include "core/plan/split_gpus.h"
#include "core/stage/stage.h"
#include "core/stage/strip.h"
#include "core/verify/verify.h"
#include "formats/json.h"

namespace rockpack {
namespace {

std::vector<std::string> names_in(const Plans& plans) {
  std::vector<std::string> names;
  for (const Plan& each : plans) names.push_back(each.name);
  return names;
}

// Opens the channel of --publish, if there is one. This comes before the build, so that a wrong key or wrong
// credentials show at once and not after hours of work.
std::optional<Destination> read_destination(const Arguments& arguments, const Config& config,
                                            Reporter& reporter) {
  if (const std::optional<std::string> channel = arguments.value("--publish")) {
    if (arguments.has("--dry-run")) return std::nullopt;
    return open_destination(*channel, arguments, config, reporter);
  }
  for (const Flag& flag : publish_flags()) {
    const std::string name = spellings_of(flag).back();
    if (arguments.has(name)) throw Error(name + " does nothing without --publish", ExitCode::usage);
  }
  return std::nullopt;
}

// Verifies the archives that were written, reusing the static checks of their plans. It then updates
// `records`, because an archive that failed has moved to broken/.
VerifyResult verify_written(std::vector<ArtifactRecord>& records, const Findings& findings, const Dist& dist,
                            const VerifyContext& context) {
  const Manifest manifest = dist.read();
  VerifyRequest request;
  for (auto found = findings.begin(); const ArtifactRecord& record : records) {
    const std::vector<Check>& checks = (found++)->checks;
    if (!record.is_built()) continue;
    request.artifacts.push_back(manifest.find(record.root, record.file).value());
    request.static_checks[record.archive.sha256] = checks;
    request.hashed[record.archive.sha256] = record.archive.state;
  }
  VerifyResult result = verify(manifest, required_runs(manifest, context.config), request, context);
  for (ArtifactRecord& record : records)
    if (record.is_built()) record = dist.current(record);
  return result;
}

ExitCode run_build(const Arguments& arguments, Reporter& reporter) {
  const Project project = load_build_project(arguments, arguments.values("INPUT"));
  const auto& [config, formats] = project;
  const Dist dist(arguments.value("--output").value_or(default_dist(config)), formats, reporter);
  const Writer writer{config, formats, build_write_settings(arguments, config), reporter};
  const std::optional<Destination> destination = read_destination(arguments, config, reporter);
  const bool as_json = arguments.has("--json");
  Rebuild rebuild(dist);
  if (!arguments.has("--dry-run")) rebuild.begin(config);

  Environment environment(config.python, reporter);

  PackageGraph staged = stage(config, environment, reporter);
  strip_binaries(staged, writer.settings.stripping, config.rules, reporter);
  const PackageGraph graph = split_gpus(std::move(staged), config, writer.settings, reporter);
  const Plans plans = plan(graph, config, formats, writer.settings, reporter);
  const Findings findings = check(plans, config, environment, reporter);
  reporter.distinct_diagnostics(find_idle_tests(config, names_in(plans)));
  // No package has been written yet.
  if (arguments.has("--dry-run")) {
    print_plans(plans, findings, as_json);
    const auto fails = [](const PlanFindings& found) { return found.failure.has_value(); };
    return std::ranges::any_of(findings, fails) ? ExitCode::check_failed : ExitCode::done;
  }
  std::vector<ArtifactRecord> records = write(plans, findings, dist, rebuild, writer);
  const VerifyResult verified = verify_written(
      records, findings, dist, {config, formats, environment, reporter, cache_settings(arguments, config)});

  ExitCode code =
      std::ranges::all_of(records, &ArtifactRecord::is_built) ? verified.code : ExitCode::check_failed;
  Json report = as_json ? artifacts_as_json(records, verified.evidence) : Json();
  if (!as_json) print_artifacts(records);
  if (destination) {
    const std::vector<Upload> uploads = judge_dist(dist, *destination, config, reporter);
    const std::vector<PublishedPackage> published =
        publish(uploads, *destination, formats, config.rules, reporter);
    code = more_severe(code, report_release(published, *destination, as_json ? &report["publish"] : nullptr));
  }
  if (as_json) print_json(report);
  print_machine_needs(findings);
  return code;
}

}  // namespace

Command build_command() {
  const std::vector<Flag> own{
      {.names = "-o,--output",
       .value = "DIR",
       .help = "Write the dist to this folder. The default is ./dist"},
      {.names = "--format",
       .value = "LIST",
       .help = "Write these formats, such as wheel,conda. The default is wheel",
       .repeatable = true},
      {.names = "--split-gpus",
       .help = "Write a host package without device code, and a device package for each GPU of --gpu"},
      {.names = "--split-debug",
       .help = "Move debug information out of the packages, into files that debuggers can fetch"},
      {.names = "--each-gpu", .help = "Write one set of packages for each item of --gpu"},
      {.names = "--plat", .value = "TAG", .help = "Fail unless each wheel fits this platform tag"},
      {.names = "--compression",
       .value = "LEVEL",
       .help = "Choose between a faster build and smaller packages",
       .choices = {"fast", "default", "best"}},
      {.names = "--verify",
       .value = "LEVEL",
       .help = "Verify up to this level. The default is the highest that this machine can reach",
       .choices = level_names},
      timeout_flag,
      {.names = "--dry-run", .help = "Print and check the plan, and write nothing"},
      json_flag,
      {.names = "--publish",
       .value = "URL",
       .help = "After the build, publish the dist to this channel, as `rockpack publish` does"},
  };
  return {.summary = "Stage, plan, write and verify packages",
          .details =
              "It prints the path of each package. A package that fails a static check is not written, and "
              "one that fails a later check is moved to broken/ in the dist.",
          .operands = {{.name = "INPUT",
                        .help = "The wheels to package, or one config. The default is rockpack.yaml",
                        .repeatable = true,
                        .required = false}},
          .flags = join_flags({own, publish_flags(), writing_flags(), staging_flags()}),
          .run = run_build,
          .help_footer = [](const Arguments& arguments) { return options_help(known_formats(arguments)); }};
}

}  // namespace rockpack
