#include "core/channel/release.h"

#include <algorithm>
#include <tuple>

#include "base/parallel.h"
#include "core/sign/bundle.h"

namespace rockpack {

LocalPackage read_local_package(const ArtifactRecord& record, const std::vector<Evidence>& evidence) {
  LocalPackage package{.candidate = {.record = record}};
  Candidate& candidate = package.candidate;
  if (record.state == ArtifactRecord::State::build_failed) return package;

  for (const Evidence& run : evidence) {
    if (run.sha256 == record.archive.sha256) candidate.evidence.push_back(run);
  }
  candidate.has_stale_evidence =
      candidate.evidence.empty() &&
      std::ranges::count(evidence, fs::path(record.file).filename().string(), &Evidence::file) != 0;

  if (record.state == ArtifactRecord::State::broken) return package;
  if (!fs::exists(record.path())) {
    candidate.damage = "its file is missing from the dist";
  } else if (record.path() != record.root / record.file) {
    candidate.record.state = ArtifactRecord::State::broken;
    candidate.record.failure = "its file lies in broken/; run `rockpack verify` again";
  } else {
    package.file = hash_file(record.path());
    if (package.file->sha256 != record.archive.sha256)
      candidate.damage = "its bytes are not those of the manifest: it was changed after the build";
  }
  return package;
}

std::vector<Statement> draft_statements(const std::vector<Candidate>& candidates, const GatePolicy& policy,
                                        const Config& config) {
  const std::vector<Judgement> judgements = judge(candidates, policy, config);
  std::vector<ArtifactRecord> records;
  for (const Candidate& candidate : candidates) records.push_back(candidate.record);

  std::vector<Statement> statements;
  for (size_t index = 0; index < records.size(); ++index) {
    statements.push_back({.record = records[index],
                          .policy = policy.channel,
                          .judgement = judgements[index],
                          .evidence = candidates[index].evidence});
    for (const ArtifactRecord* sibling : siblings_of(records[index], records))
      statements.back().needs.push_back({channel_path(*sibling), sibling->archive.sha256});
  }
  return statements;
}

std::vector<Upload> judge_dist(const fs::path& dist, const GatePolicy& policy, const Config& config) {
  const std::vector<ArtifactRecord> records = read_dist(dist);
  std::map<fs::path, std::vector<Evidence>> evidence;  // By root.
  for (const ArtifactRecord& record : records) {
    if (!evidence.contains(record.root)) evidence[record.root] = read_evidence(record.root / "evidence");
  }
  std::vector<LocalPackage> packages(records.size());
  parallel_for(records.size(), [&](size_t index) {
    packages[index] = read_local_package(records[index], evidence.at(records[index].root));
  });

  std::vector<Candidate> candidates;
  for (const LocalPackage& package : packages) candidates.push_back(package.candidate);
  std::vector<Upload> shipments;
  for (Statement& statement : draft_statements(candidates, policy, config)) {
    const std::optional<HashedFile>& file = packages[shipments.size()].file;
    const fs::path bundle_copy = statement.record.path().string() + bundle_suffix;
    shipments.push_back(
        {std::move(statement),
         [file](const Store& store, const std::string& key) { return store.create(key, file.value()); },
         bundle_copy});
  }
  return shipments;
}

void sort_evidence(std::vector<Evidence>& evidence) {
  const auto identity = [](const Evidence& run) {
    return std::tie(run.time, run.sha256, run.gpu, run.device.target);
  };
  std::ranges::stable_sort(evidence, {}, identity);
  evidence.erase(std::ranges::unique(evidence, {}, identity).begin(), evidence.end());
}

}  // namespace rockpack
