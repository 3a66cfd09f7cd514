// Runs the levels on written artifacts and records the evidence.
#pragma once

#include "base/reporter.h"
#include "core/check/manual_pointer.h"
#include "core/dist/dist.h"
#include "core/dist/required_runs.h"
#include "core/model/evidence.h"
#include "core/verify/installed_packages.h"

namespace rockpack {

struct VerifyRequest {
  std::vector<ArtifactId> artifacts;
  std::vector<std::string> gpus;  // Empty for those that each artifact requires.
  // The static checks that a build has already made on the plan, by the archive's digest. They are not made
  // again.
  std::map<std::string, std::vector<Check>> static_checks;
  // The state of each archive that a build has just hashed, by its digest. Only one that has changed since is
  // hashed again.
  std::map<std::string, FileState> hashed;
  fs::path other_evidence;  // The evidence folder for archives that are in no dist.

  EvidenceFolder evidence_for(const ArtifactRecord& record) const {
    return record.is_in_dist ? evidence_folder(record) : EvidenceFolder(other_evidence);
  }
};

struct VerifyResult {
  std::vector<Evidence> evidence;
  ExitCode code = ExitCode::done;

  void add(const VerifyResult& more);
};

// If the config names no level, this goes as high as the machine can, and a level that did not run is no
// failure. An artifact of a dist is moved to broken/ if the fault is the package's own, and moved back once
// it passes.
VerifyResult verify(const Manifest& manifest, const RequiredRuns& required, const VerifyRequest& request,
                    const VerifyContext& context);

// Makes up a record for an archive outside a dist, as if it had been built for these GPUs.
ArtifactRecord record_for_archive(const fs::path& archive, const std::vector<GpuSpec>& gpus,
                                  const Formats& formats);

// The GPUs to try an artifact on. With none asked for, these are the required ones. Otherwise they are those
// of `asked` that it is built for. Returns nullopt if it is built only for other GPUs.
std::optional<std::vector<GpuSpec>> choose_gpus(const ArtifactRecord& record,
                                                const std::vector<GpuSpec>& required,
                                                const std::vector<GpuSpec>& asked, const Config& config);

// Sends one `rockpack verify` for each GPU to a Slurm cluster. The nodes see the same folders as we do, so
// each writes its evidence straight into the dist.
// `command` is rockpack's own command line for a node, without --gpu. It verifies the request's artifacts.
VerifyResult verify_on_slurm(const Manifest& manifest, const RequiredRuns& required,
                             const VerifyRequest& request, const std::vector<std::string>& command,
                             const VerifyContext& context);

// "passed", "failed on gfx942 (hardware)", or "-" if the run did not reach the level.
std::string describe_level(const Evidence& run, Level level);

// Whether the check did not run, and that counts against a command that was asked for this level.
bool is_missed(const Check& check, std::optional<Level> asked);

// Reports each artifact's runs as soon as they end: the findings, and then a line for each level and GPU. The
// GPUs, formats and Pythons of one package mostly have the same findings, and each of those is shown only
// once.
class RunReporter {
 public:
  RunReporter(Reporter& reporter, std::optional<Level> asked)
      : reporter_(reporter), asked_(asked), manual_(reporter) {}
  void report(const std::vector<Evidence>& runs, const fs::path& evidence_folder, bool static_was_reported);
  // Whether one of the check's findings was shown for this very archive and target, rather than left out as a
  // repeat.
  bool has_shown(const Evidence& run, const Check& check) const;

 private:
  void report_level(const Evidence& run, Level level, const fs::path& evidence_folder, bool with_findings);
  void report_findings(const Evidence& run, const Check& check, const fs::path& evidence_folder);

  Reporter& reporter_;
  std::optional<Level> asked_;
  ManualPointer manual_;
  // For the gist of each finding, the archive and the target that it was shown for.
  std::map<std::string, std::string> shown_;
};

struct RunRequest {
  std::vector<std::string> targets;  // One for each GPU.
  std::vector<std::string> command;
  // Afterwards, list the code files that it opened and the kernels that it launched.
  bool lists_work = false;
  bool isolates = true;  // With a package: whether to hide this machine's files, as for a test.
};

// These return the command's exit status, as a shell would. The second installs a package first, and gives
// the command what an isolated test has.
int run_over_stand_in(const RunRequest& request, const VerifyContext& context);
int run_over_stand_in(const RunRequest& request, const Manifest& manifest, ArtifactId id,
                      bool with_rest_of_dist, const VerifyContext& context);

// The `rockpack run` command line that repeats a check. The check must be of the dispatch level, and have a
// command.
std::string line_that_repeats(const Check& check, const ArtifactRecord& record, const Config& config);

}  // namespace rockpack
