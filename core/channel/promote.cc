#include "core/channel/promote.h"

#include <algorithm>

#include "base/file.h"
#include "core/channel/debug_files.h"
#include "core/channel/promoted_files.h"
#include "core/channel/statements.h"

namespace rockpack {
namespace {

// Adds those of the new runs that are about this package. A package that `promote --version` made also takes
// the runs of the build whose evidence it inherited, so that a later failure of that build holds it back.
Candidate candidate_of(const Statement& statement, const std::vector<Evidence>& new_evidence) {
  Candidate candidate{.record = statement.record, .evidence = statement.evidence};
  candidate.record.root = statement.record.gpu_folder;  // Siblings are found within one root.
  for (const Evidence& run : new_evidence) {
    const auto is_of_same_build = [&](const Evidence& inherited) {
      return inherited.sha256 == run.sha256 && first_untested(run, inherited.siblings).empty();
    };
    if (run.sha256 == statement.record.archive.sha256 ||
        std::ranges::any_of(statement.evidence, is_of_same_build))
      candidate.evidence.push_back(run);
  }
  sort_evidence(candidate.evidence);
  return candidate;
}

}  // namespace

std::vector<PublishedPackage> promote(const Promotion& promotion, const Destination& destination,
                                      const VerifyContext& context) {
  const Store& source = *promotion.source;
  const ChannelContext channel{*destination.store, context.formats, context.config.rules, context.reporter};
  PromotedFiles promoted(promotion, channel);
  const std::vector<PromotedFile> files = promoted.read();
  Candidates candidates;
  Candidates release;
  for (const PromotedFile& file : files) {
    const Candidate candidate = candidate_of(file.statement, promotion.new_evidence);
    candidates.add(candidate);
    if (file.is_of_release) release.add(candidate);
  }

  const TemporaryFolder scratch;
  std::map<size_t, std::optional<HashedFile>> remade;
  if (!promotion.new_version.empty()) {
    const std::vector<LocalPackage> packages = give_new_version(release, promotion, scratch.path(), context);
    for (size_t index = 0; index < files.size(); ++index) {
      if (!files[index].is_of_release) continue;
      const LocalPackage& package = packages[remade.size()];
      candidates[static_cast<ArtifactId>(index)] = package.candidate;
      remade[index] = package.file;
    }
  }

  // A file that could not be installed in the new channel is held back. That may hold back the packages that
  // go with it, and leave yet others uninstallable, so the gate runs again until nothing changes.
  std::vector<Statement> statements;
  PromotedFiles::Outcome outcome;
  do {
    for (const auto& [index, why] : outcome.obstacles)
      candidates[static_cast<ArtifactId>(index)].obstacle = why;
    statements = draft_statements(candidates, destination, context.config, context.reporter);
    outcome = promoted.review(statements, files);
  } while (!outcome.obstacles.empty());

  std::vector<Upload> uploads;
  const Upload::SendDebugFile send_debug_file = debug_files_from_channel(source, promotion.trusted);
  for (size_t index = 0; index < files.size(); ++index) {
    if (outcome.unneeded.contains(index)) continue;
    const ArtifactRecord& original = files[index].statement.record;
    statements[index].promoted_from = {original.channel_path(), original.archive.sha256};
    Upload& upload = uploads.emplace_back(Upload{std::move(statements[index])});
    upload.send_debug_file = send_debug_file;
    if (remade.contains(index)) {
      upload.send = [&file = remade[index]](const Store& store, const std::string& key) {
        return store.create(key, file.value());
      };
    } else if (upload.statement.judgement.released()) {
      // The new signature vouches for a digest, so the bytes are read once to check it, even if the server
      // then makes the copy.
      upload.send = [&source, checked = fetch_package(source, original, {}, context.reporter)](
                        const Store& store, const std::string& key) {
        return store.copy(key, source, checked);
      };
    }
  }
  return publish(uploads, destination, context.formats, context.config.rules, context.reporter);
}

}  // namespace rockpack
