// Stores evidence, and finds it wherever people have put it: the folders of several runners get merged and
// nested in any way.
#pragma once

#include "core/model/evidence.h"
#include "core/model/record.h"

namespace rockpack {

// One result of a search for evidence: a run, or else a file or folder that may hold one but cannot be read.
struct FoundEvidence {
  fs::path path;
  std::optional<Evidence> run;
  std::string problem;         // Why it cannot be read, if there is no run.
  std::string text;            // In that case, as much of its text as could be read.
  bool names_siblings = true;  // False for a run of rockpack 0.1, whose siblings upgrade_runs works out.
};

// An evidence file's name starts with this, which is made from its archive's name. The first hex digits of
// the file's own SHA-256 follow.
std::string evidence_name_start(const std::string& archive_name);
inline constexpr size_t digits_in_evidence_name = 16;

// Returns none if the file is not evidence.
std::optional<FoundEvidence> read_if_evidence(const fs::path& file);
// Finds the evidence at any depth of the folder.
std::vector<FoundEvidence> search_evidence(const fs::path& folder);

struct ArtifactEvidence {
  std::vector<Evidence> runs;  // The runs that match its archive's name or digest, oldest first.
  std::string problem;         // Why a file that may be about this artifact cannot be read, if there is one.
};

// Searches the whole dist for evidence, and assigns each file to the artifacts that it is about.
IdTable<ArtifactId, ArtifactEvidence> evidence_in_dist(const fs::path& dist, const Manifest& manifest);

// A folder of evidence: a file for each run, and the runs' logs. Two files with the same name always have the
// same bytes, so the folders of several runners can be merged by copying.
class EvidenceFolder {
 public:
  // With an empty path, nothing is stored.
  explicit EvidenceFolder(fs::path path = {}) : path_(std::move(path)) {}

  const fs::path& path() const { return path_; }
  // Stores a run, and returns the path of its file.
  fs::path add(const Evidence& run) const;
  // Copies a log to `name` under logs/, and returns its path for Check::log.
  std::string add_log(const fs::path& log, const fs::path& name) const;

  // The runs at any depth of the folder, oldest first. Throws if one cannot be read.
  std::vector<Evidence> read() const;

 private:
  fs::path path_;
};

}  // namespace rockpack
