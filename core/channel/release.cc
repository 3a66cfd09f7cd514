#include "core/channel/release.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/channel/debug_files.h"
#include "core/channel/failure_reports.h"
#include "core/dist/evidence_files.h"
#include "core/gate/gpu_verdict.h"
#include "core/rocm/gpus.h"
#include "core/sign/bundle.h"

namespace rockpack {

namespace {

// A partial copy of a dist may lack a device package that its host package names. This adds a record with no
// file for each, so that the gate reports it instead of overlooking it.
Manifest with_missing_device_packages(const Manifest& manifest) {
  std::vector<ArtifactRecord> records(manifest.begin(), manifest.end());
  for (const ArtifactId id : manifest.ids()) {
    const ArtifactRecord& host = manifest[id];
    std::map<std::string, std::string> missing = host.has_file() ? host.device_packages : decltype(missing)();
    for (const ArtifactId device : manifest.device_packages_of(id))
      missing.erase(processor_of(manifest[device].gpus.at(0)));
    for (const auto& [processor, name] : missing) {
      records.push_back({.root = host.root,
                         .state = ArtifactRecord::State::build_failed,
                         .failure = {Failure::Cause::missing,
                                     "it is missing from the dist: copy the whole dist, or build it again"},
                         .format = host.format,
                         .name = name,
                         .version = host.version,
                         .source_version = host.source_version,
                         .file = name,
                         .channel_file = name,
                         .python = host.python,
                         .gpus = {processor},
                         .split_role = SplitRole::device,
                         .host = host.name,
                         .sibling_files = {host.file}});
    }
  }
  return Manifest(std::move(records));
}

// Gives each test the name that the config has for it now, which is the name that gets signed. In a package
// whose record has no terms (schema 1), a test's name may be its command with the variables filled in, which
// may hold secrets. If the config lacks such a test, only its program's name and a digest are kept.
void rename_tests(Candidate& candidate, const Config& config) {
  ArtifactRecord& record = candidate.record;
  const auto rename = [&](std::string& name, const TestDefinition& definition) {
    const auto& tests = config.verify.tests;
    if (std::ranges::count(tests, name, &TestConfig::name) > 0) return;
    const std::string old_name = name;
    if (const auto test = std::ranges::find(tests, definition, &TestConfig::definition);
        test != tests.end()) {
      name = test->name;
    } else if (!record.terms && name.find_first_of(" /") != std::string::npos) {
      name = fs::path(name.substr(0, name.find(' '))).filename().string() + "..." +
             (definition.contains("run") ? definition.at("run") : "");
    }
    record.failure.text = replace_all(record.failure.text, old_name, name);
  };
  for (TestConfig& test : record.tests) rename(test.name, test.definition);
  for (Evidence& run : candidate.evidence) {
    for (Check& check : run.checks) {
      if (check.id.kind != CheckKind::test) continue;
      const std::string old_name = check.id.label;
      rename(check.id.label, check.definition);
      check.summary = replace_all(check.summary, old_name, check.id.label);
      for (Diagnostic& finding : check.findings)
        finding.message = replace_all(finding.message, old_name, check.id.label);
    }
  }
}

}  // namespace

LocalPackage read_local_package(const ArtifactRecord& record, const std::vector<Evidence>& evidence) {
  LocalPackage package{.candidate = {.record = record}};
  Candidate& candidate = package.candidate;
  if (!record.has_file()) return package;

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
    candidate.record.failure.text = "its file lies in broken/; run `rockpack verify` again";
  } else {
    package.file = hash_file(archive_path(record));
    if (package.file->sha256 != record.archive.sha256)
      candidate.damage = "its bytes are not those of the manifest: it was changed after the build";
  }
  return package;
}

std::vector<Statement> draft_statements(Candidates candidates, const Destination& destination,
                                        const Config& config, Reporter& reporter) {
  const PassTimer timer(reporter, "gate");
  for (Candidate& candidate : candidates) {
    if (destination.store)
      append(candidate.evidence, reported_failures(*destination.store, candidate.record));
    rename_tests(candidate, config);
    drop_repeats(candidate.evidence);
  }
  const GatePolicy& policy = destination.policy;
  if (destination.store) find_regressions(candidates, *destination.store, policy.channel, config.rules);
  const IdTable<ArtifactId, Judgement> judgements = judge(candidates, policy, config);
  const Manifest manifest = manifest_of(candidates);
  const RequiredRuns required = required_runs(manifest, config);
  std::vector<Statement> statements;
  for (const ArtifactId id : manifest.ids()) {
    Statement& statement = statements.emplace_back(
        Statement{.record = manifest[id], .policy = policy.channel, .judgement = judgements[id]});
    for (const Evidence& run : candidates[id].evidence)
      (changed_sibling(run, manifest, id).empty() ? statement.evidence : statement.outdated).push_back(run);
    // The statement lists the tests that this job required, so that a job which promotes it requires them
    // too.
    statement.record.tests = required[id].tests;
    for (const GpuVerdict& each : judgements[id].verdicts)
      reporter.detail(fmt::format("{} on {}: {}: {}", manifest[id].dist_path(), each.gpu,
                                  to_string(each.verdict), each.reason));
    for (const ArtifactId sibling : manifest.all_siblings(id))
      statements.back().needs.push_back({manifest[sibling].channel_path(), manifest[sibling].archive.sha256});
  }
  return statements;
}

std::vector<Upload> judge_dist(const Dist& dist, const Destination& destination, const Config& config,
                               Reporter& reporter) {
  const Manifest manifest = with_missing_device_packages(dist.read());
  const IdTable<ArtifactId, ArtifactEvidence> evidence = evidence_in_dist(dist.folder(), manifest);
  const std::vector<ArtifactId> ids = manifest.ids();
  std::vector<LocalPackage> packages(ids.size());
  parallel_for(ids.size(), [&](size_t index) {
    packages[index] = read_local_package(manifest[ids[index]], evidence[ids[index]].runs);
    Candidate& candidate = packages[index].candidate;
    candidate.unreadable = evidence[ids[index]].problem;
    if (packages[index].file && candidate.damage.empty())
      candidate.damage = find_debug_damage(candidate.record);
  });
  Candidates candidates;
  for (const LocalPackage& package : packages) candidates.add(package.candidate);

  std::vector<Upload> uploads;
  for (Statement& statement : draft_statements(candidates, destination, config, reporter)) {
    const std::optional<HashedFile>& file = packages[uploads.size()].file;
    const fs::path bundle_copy = archive_path(statement.record).string() + bundle_suffix;
    Upload::SendDebugFile send_debug_file = debug_files_from_dist(statement.record);
    uploads.push_back(
        {std::move(statement),
         [file](const Store& store, const std::string& key) { return store.create(key, file.value()); },
         bundle_copy, std::move(send_debug_file)});
  }
  return uploads;
}

}  // namespace rockpack
