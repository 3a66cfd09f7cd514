#include <algorithm>

#include "core/cli/build_inputs.h"
#include "core/cli/build_report.h"
#include "core/cli/commands.h"
#include "core/cli/publish_step.h"
#include "core/verify/verify.h"

namespace rockpack {
namespace {

bool is_built(const ArtifactRecord& record) { return record.state == ArtifactRecord::State::built; }

ExitCode dry_run(const Build& build, const Arguments& arguments) {
  print_plans(build, arguments.has("--json"));
  const bool fails = std::ranges::any_of(
      build.artifacts(), [&](const auto& each) { return build.failure_of(each).has_value(); });
  return fails ? ExitCode::check_failed : ExitCode::done;
}

// Brings `records` up to date, since verifying marks what fails as broken.
VerifyResult verify(const Build& build, std::vector<ArtifactRecord>& records, const fs::path& dist,
                    const Project& project) {
  VerifyRequest request;
  std::vector<ArtifactRecord> built;
  for (size_t i = 0; i < records.size(); ++i) {
    if (!is_built(records[i])) continue;
    built.push_back(records[i]);
    request.static_checks[records[i].archive.sha256] = build.artifacts()[i].static_checks;
  }
  if (built.empty()) return {};
  VerifyResult result = verify_artifacts(built, read_dist(dist), request, project.config, project.formats);
  for (const ArtifactRecord& stored : read_dist(dist)) {
    for (ArtifactRecord& record : records)
      if (is_built(record) && stored.archive.sha256 == record.archive.sha256 &&
          stored.path() == record.path())
        record = stored;
  }
  return result;
}

void refuse_publish_flags(const Arguments& arguments) {
  for (const Flag& flag : publish_flags()) {
    const std::string name = flag.names.substr(flag.names.rfind(',') + 1);
    if (arguments.has(name)) throw Error(name + " does nothing without --publish", ExitCode::usage);
  }
}

ExitCode run_build(const Arguments& arguments) {
  const Project project = load_build_project(arguments, arguments.values("INPUT"));
  const Config& config = project.config;
  const fs::path dist =
      arguments.value("--output").value_or(config.output.empty() ? "dist" : config.output.string());
  const WriteSettings settings = build_write_settings(arguments, config);
  const std::optional<std::string> channel = arguments.value("--publish");
  if (!channel) refuse_publish_flags(arguments);
  const auto publish =
      channel && !arguments.has("--dry-run") ? prepare_publishing(*channel, arguments, project) : nullptr;

  const Build build(stage(config), config, project.formats);
  if (arguments.has("--dry-run")) return dry_run(build, arguments);
  std::vector<ArtifactRecord> records = build.write_dist(dist, settings);
  const VerifyResult verified = verify(build, records, dist, project);
  if (!arguments.has("--json")) print_artifacts(records);
  const PublishOutcome published = publish ? publish(dist) : PublishOutcome{};
  if (arguments.has("--json")) print_artifacts_as_json(records, verified.evidence, published.json);

  if (!std::ranges::all_of(records, is_built)) return ExitCode::check_failed;
  return verified.code != ExitCode::done ? verified.code : published.code;
}

}  // namespace

Command build_command() {
  std::vector<Flag> flags{
      {.names = "-o,--output", .value = "DIR", .help = "Write the dist here, instead of dist"},
      {.names = "--format",
       .value = "LIST",
       .help = "Make these formats, such as wheel,conda",
       .repeatable = true},
      {.names = "--each-gpu", .help = "Make one set of packages for each GPU entry"},
      {.names = "--compression",
       .value = "LEVEL",
       .help = "Trade time for size",
       .choices = {"fast", "default", "best"}},
      {.names = "--verify",
       .value = "LEVEL",
       .help = "Verify up to this level, instead of the highest that this machine can",
       .choices = {"static", "load", "gpu"}},
      timeout_flag(),
      {.names = "--dry-run", .help = "Print and check the plan, and write nothing"},
      json_flag(),
      {.names = "--publish", .value = "URL", .help = "Then gate, sign and upload the dist to this channel"},
  };
  for (const std::vector<Flag>& more : {publish_flags(), writing_flags(), staging_flags()})
    flags.insert(flags.end(), more.begin(), more.end());
  return {.summary = "Stage, plan, write and verify packages",
          .operands = {{.name = "INPUT",
                        .help = "Wheels, or one config; rockpack.yaml if there is none",
                        .repeatable = true,
                        .required = false}},
          .flags = flags,
          .run = run_build,
          .help_footer = format_options_help};
}

}  // namespace rockpack
