// A dist's records: one file for each artifact, so that the dists of several runners merge by copying.
#pragma once

#include <string>
#include <vector>

#include "core/host/format.h"

namespace rockpack {

struct RecordedInput {
  std::string name;
  std::string sha256;  // Hex; empty if it has no single digest.
  std::string purl;
};

// A file that the package has because another one wants it.
struct RecordedFile {
  std::string path;       // In the archive.
  std::string reason;     // "needed", "opened by name", "data", "included"
  std::string wanted_by;  // In the archive; empty for --include.
};

struct ArtifactRecord {
  enum class State {
    built,
    broken,        // Failed a check, and lies under broken/.
    build_failed,  // Has no file.
  };

  fs::path root;  // The folder that holds manifest/. It is not stored.

  State state = State::built;
  std::string failure;  // Why it is not `built`.
  std::string format;
  std::string name;
  std::string version;         // In the format's spelling.
  std::string source_version;  // As the config or the input wheel spelt it.
  std::string file;            // Relative to the root, when it is not broken.
  std::string channel_file;    // Relative to the channel, or to its GPU folder.
  ArchiveInfo archive;

  std::string platform;
  std::string python;
  Role role = Role::application;
  RuntimeMode runtime = RuntimeMode::bundle;
  bool uses_hip = false;
  std::vector<std::string> gpus;            // The entries that it was built for.
  std::string gpu_folder;                   // With --each-gpu: its folder in a dist and in a channel.
  std::vector<std::string> device_targets;  // The targets that all of its device code covers.

  std::vector<std::string> requirements;
  std::vector<std::string> sibling_files;  // The `file` of each package of the same build that it needs.
  std::vector<Dependency> dependencies;    // Siblings too.
  std::vector<External> externals;
  std::vector<std::string> version_files;
  std::vector<RecordedInput> inputs;
  std::vector<RecordedFile> added_files;

  // Where the archive lies now.
  fs::path path() const;
};

std::string to_json_text(const ArtifactRecord& record);
ArtifactRecord parse_record(std::string_view text, const std::string& origin);

// The records of a dist and of its GPU folders, each after those that it needs. Throws if there are none.
std::vector<ArtifactRecord> read_dist(const fs::path& dist);
void write_record(const ArtifactRecord& record);
// For an archive that was just written: also clears what earlier failures to build it left.
void write_fresh_record(const ArtifactRecord& record);

// All the siblings that `record` needs, each after those that it needs. One that `dist` lacks is left out.
std::vector<const ArtifactRecord*> siblings_of(const ArtifactRecord& record,
                                               const std::vector<ArtifactRecord>& dist);

// These move the archive and rewrite the record.
void mark_broken(ArtifactRecord& record, const std::string& failure);
void mark_built(ArtifactRecord& record);

// Rebuilds the indexes of one root, such as conda/*/repodata.json, from its records.
void index_dist(const fs::path& root, const Formats& formats);

}  // namespace rockpack
