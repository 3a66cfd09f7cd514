#include "core/channel/promote.h"
#include "core/cli/channel_flags.h"
#include "core/dist/evidence_files.h"

namespace rockpack {
namespace {

std::vector<Evidence> find_evidence(const fs::path& folder) {
  if (!fs::is_directory(folder))
    throw Error("--evidence takes a folder, and " + folder.string() + " is none", ExitCode::usage);
  std::vector<Evidence> found = EvidenceFolder(folder).read();
  if (found.empty()) throw Error(folder.string() + " holds no evidence", ExitCode::usage);
  return found;
}

ExitCode run_promote(const Arguments& arguments, Reporter& reporter) {
  const Project project = load_release_project(arguments);
  const Destination destination =
      open_destination(arguments.text("--to"), arguments, project.config, reporter);
  Promotion promotion{.source = open_source(arguments, project.config, reporter),
                      .release = read_release(arguments, project.config),
                      .trusted = read_public_keys(arguments.values("--trust")),
                      .settings = write_settings(project.config)};
  if (promotion.trusted.empty()) {
    if (!destination.signer)
      throw Error("promote needs --trust or --key to check signatures with", ExitCode::usage);
    promotion.trusted.push_back(destination.signer->public_key);
  }
  if (const auto version = arguments.value("--version")) promotion.new_version = normalize_version(*version);
  for (const std::string& folder : arguments.values("--evidence"))
    append(promotion.new_evidence, find_evidence(folder));

  Environment environment(project.config.python, reporter);
  const std::vector<PublishedPackage> promoted =
      promote(promotion, destination, {project.config, project.formats, environment, reporter});
  return report_release(promoted, destination, arguments);
}

}  // namespace

Command promote_command() {
  const std::vector<Flag> own{
      from_flag,
      {.names = "--to",
       .value = "URL",
       .help = "The channel to copy the release to. Its gate applies",
       .required = true},
      {.names = "--version",
       .value = "VERSION",
       .help = "Give the release this version, and verify it again up to the load level"},
      {.names = "--evidence",
       .value = "DIR",
       .help = "Also count the newer evidence in this dist or folder",
       .repeatable = true},
      trust_flag,
      release_gpu_flag};
  return {
      .summary = "Copy a release to another channel, checking signatures and the gate again",
      .details = "Without --trust, it checks the signatures with the public half of the signing key.",
      .operands = {release_operand},
      .flags = join_flags({own,
                           publish_flags(),
                           {python_flag, timeout_flag, dry_run_flag, config_flag, plugin_flag, json_flag}}),
      .run = run_promote};
}

}  // namespace rockpack
