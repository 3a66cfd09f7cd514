#include "core/channel/release.h"

#include <fmt/core.h>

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
      candidate.evidence.empty() && std::ranges::count(evidence, record.file_name(), &Evidence::file) != 0;

  if (record.is_broken()) return package;
  if (!fs::exists(archive_path(record))) {
    candidate.damage = "its file is missing from the dist";
  } else if (archive_path(record) != record.root / record.file) {
    candidate.record.state = ArtifactRecord::State::broken;
    candidate.record.failure = "its file lies in broken/; run `rockpack verify` again";
  } else {
    package.file = hash_file(archive_path(record));
    if (package.file->sha256 != record.archive.sha256)
      candidate.damage = "its bytes are not those of the manifest: it was changed after the build";
  }
  return package;
}

std::vector<Statement> draft_statements(const Candidates& candidates, const GatePolicy& policy,
                                        const Config& config, Reporter& reporter) {
  const PassTimer timer(reporter, "gate");
  const IdTable<ArtifactId, Judgement> judgements = judge(candidates, policy, config);
  const Manifest manifest = manifest_of(candidates);
  std::vector<Statement> statements;
  for (const ArtifactId id : manifest.ids()) {
    statements.push_back({.record = manifest[id],
                          .policy = policy.channel,
                          .judgement = judgements[id],
                          .evidence = candidates[id].evidence});
    for (const GpuVerdict& each : judgements[id].verdicts)
      reporter.detail(fmt::format("{} on {}: {}: {}", manifest[id].dist_path(), each.gpu,
                                  to_string(each.verdict), each.reason));
    for (const ArtifactId sibling : manifest.all_siblings(id))
      statements.back().needs.push_back({manifest[sibling].channel_path(), manifest[sibling].archive.sha256});
  }
  return statements;
}

std::vector<Upload> judge_dist(const Manifest& manifest, const GatePolicy& policy, const Config& config,
                               Reporter& reporter) {
  std::map<fs::path, std::vector<Evidence>> evidence;  // By root.
  for (const ArtifactRecord& record : manifest) {
    if (!evidence.contains(record.root)) evidence[record.root] = evidence_folder(record).read();
  }
  const std::vector<ArtifactId> ids = manifest.ids();
  std::vector<LocalPackage> packages(ids.size());
  parallel_for(ids.size(), [&](size_t index) {
    const ArtifactRecord& record = manifest[ids[index]];
    packages[index] = read_local_package(record, evidence.at(record.root));
  });
  Candidates candidates;
  for (const LocalPackage& package : packages) candidates.add(package.candidate);

  std::vector<Upload> uploads;
  for (Statement& statement : draft_statements(candidates, policy, config, reporter)) {
    const std::optional<HashedFile>& file = packages[uploads.size()].file;
    const fs::path bundle_copy = archive_path(statement.record).string() + bundle_suffix;
    uploads.push_back(
        {std::move(statement),
         [file](const Store& store, const std::string& key) { return store.create(key, file.value()); },
         bundle_copy});
  }
  return uploads;
}

}  // namespace rockpack
