// Stores evidence, and finds it wherever people have put it: the folders of several runners get merged and
// nested in any way.
#pragma once

#include "core/model/evidence.h"
#include "core/model/record.h"

namespace rockpack {

// A run, or a file or folder that may hold one and cannot be read.
struct FoundEvidence {
  fs::path path;
  std::optional<Evidence> run;
  std::string problem;         // If there is no run.
  std::string text;            // What there is of it then.
  bool names_siblings = true;  // Otherwise upgrade_runs works them out.
};

// How an evidence file for this archive starts, and the digits of its content's digest that follow.
std::string evidence_name_start(const std::string& archive_name);
inline constexpr size_t digits_in_evidence_name = 16;

// None if it is some other file.
std::optional<FoundEvidence> read_if_evidence(const fs::path& file);
// At any depth.
std::vector<FoundEvidence> search_evidence(const fs::path& folder);

struct ArtifactEvidence {
  std::vector<Evidence> runs;  // For its archive's name or its digest, oldest first.
  std::string problem;         // Of the first file that may be about it, and cannot be read.
};

IdTable<ArtifactId, ArtifactEvidence> evidence_in_dist(const fs::path& dist, const Manifest& manifest);

// A folder of evidence: a file for each run, and the runs' logs. A name never gets other bytes, so the
// folders of several runners merge by copying.
class EvidenceFolder {
 public:
  // With an empty path, nothing is stored.
  explicit EvidenceFolder(fs::path path = {}) : path_(std::move(path)) {}

  const fs::path& path() const { return path_; }
  // Returns its file.
  fs::path add(const Evidence& run) const;
  // Copies a log to `name` under logs/, and returns its path for Check::log.
  std::string add_log(const fs::path& log, const fs::path& name) const;

  // At any depth, and oldest first.
  std::vector<Evidence> read() const;

 private:
  fs::path path_;
};

}  // namespace rockpack
