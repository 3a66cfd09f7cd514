#include "core/channel/promote.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/file.h"
#include "core/channel/new_version.h"

namespace rockpack {
namespace {

// The release and all that it needs, each after those that it needs.
std::vector<Statement> read_release(const Promotion& promotion) {
  const Store& source = *promotion.source;
  std::vector<Statement> statements;
  const auto has = [&](const std::string& path) {
    return std::ranges::any_of(statements,
                               [&](const Statement& each) { return channel_path(each.record) == path; });
  };
  for (const Listing& listing : find_release(source, promotion.release)) {
    if (listing.yanked || has(listing.path)) continue;
    Statement statement = read_signed_statement(source, listing, promotion.trusted);
    for (const ChannelFile& needed : statement.needs) {
      if (has(needed.path)) continue;
      statements.push_back(read_signed_statement(source, needed, promotion.trusted));
      refuse_if_yanked(source, statements.back().record, statement.record);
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
    const bool is_inherited = std::ranges::count(statement.evidence, run.sha256, &Evidence::sha256) != 0;
    if (run.sha256 == statement.record.archive.sha256 || is_inherited) candidate.evidence.push_back(run);
  }
  sort_evidence(candidate.evidence);
  return candidate;
}

}  // namespace

std::vector<ReportedPackage> promote(const Promotion& promotion, const Destination& destination,
                                     const Config& config, const Formats& formats) {
  const Store& source = *promotion.source;
  std::vector<Candidate> originals;
  for (const Statement& statement : read_release(promotion))
    originals.push_back(candidate_of(statement, promotion.new_evidence));

  const TemporaryFolder scratch;
  std::vector<LocalPackage> remade;
  std::vector<Candidate> candidates = originals;
  if (!promotion.new_version.empty()) {
    remade = give_new_version(originals, promotion, scratch.path(), config, formats);
    std::ranges::transform(remade, candidates.begin(), &LocalPackage::candidate);
  }

  std::vector<Upload> shipments;
  for (Statement& statement : draft_statements(candidates, destination.policy, config)) {
    const size_t index = shipments.size();
    const ArtifactRecord& original = originals[index].record;
    statement.promoted_from = {channel_path(original), original.archive.sha256};
    Upload& shipment = shipments.emplace_back(Upload{std::move(statement)});
    if (!remade.empty()) {
      shipment.send = [&remade, index](const Store& store, const std::string& key) {
        return store.create(key, remade[index].file.value());
      };
    } else if (shipment.statement.judgement.released()) {
      // The signature is on a digest, so the bytes are read once even though the server copies them.
      shipment.send = [&source, checked = fetch_package(source, original, {})](const Store& store,
                                                                               const std::string& key) {
        return store.copy(key, source, checked);
      };
    }
  }
  return deliver(shipments, destination, formats);
}

}  // namespace rockpack
