#include "core/channel/promote.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/file.h"
#include "core/channel/statements.h"

namespace rockpack {
namespace {

// The release and all that it needs, each after those that it needs.
std::vector<Statement> read_release(const Promotion& promotion) {
  const Store& source = *promotion.source;
  std::vector<Statement> statements;
  std::set<std::string> paths;
  for (const Listing& listing : find_release(source, promotion.release)) {
    if (listing.yanked || !paths.insert(listing.path).second) continue;
    Statement statement = read_signed_statement(source, listing, promotion.trusted);
    for (const ChannelFile& needed : statement.needs) {
      if (!paths.insert(needed.path).second) continue;
      statements.push_back(read_needed_statement(source, needed, statement.record, promotion.trusted));
    }
    statements.push_back(std::move(statement));
  }
  if (statements.empty())
    throw Error(fmt::format("{} was yanked from {}", to_string(promotion.release.version), source.url("")));
  return statements;
}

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
  Candidates originals;
  for (const Statement& statement : read_release(promotion))
    originals.add(candidate_of(statement, promotion.new_evidence));

  const TemporaryFolder scratch;
  std::vector<LocalPackage> remade;
  Candidates candidates = originals;
  if (!promotion.new_version.empty()) {
    remade = give_new_version(originals, promotion, scratch.path(), context);
    std::ranges::transform(remade, candidates.begin(), &LocalPackage::candidate);
  }

  std::vector<Upload> uploads;
  for (Statement& statement : draft_statements(candidates, destination, context.config, context.reporter)) {
    const size_t index = uploads.size();
    const ArtifactRecord& original = originals[static_cast<ArtifactId>(index)].record;
    statement.promoted_from = {original.channel_path(), original.archive.sha256};
    Upload& upload = uploads.emplace_back(Upload{std::move(statement)});
    if (!remade.empty()) {
      upload.send = [&remade, index](const Store& store, const std::string& key) {
        return store.create(key, remade[index].file.value());
      };
    } else if (upload.statement.judgement.released()) {
      // The signature is on a digest, so the bytes are read once even though the server copies them.
      upload.send = [&source, checked = fetch_package(source, original, {}, context.reporter)](
                        const Store& store, const std::string& key) {
        return store.copy(key, source, checked);
      };
    }
  }
  return publish(uploads, destination, context.formats, context.config.rules, context.reporter);
}

}  // namespace rockpack
