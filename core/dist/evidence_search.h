// Finds evidence wherever people have put it: the folders of several runners get merged and nested in any
// way.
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

}  // namespace rockpack
