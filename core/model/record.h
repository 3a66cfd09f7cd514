// What a dist, and later a signed statement, says of each artifact.
#pragma once

#include "core/model/facts.h"
#include "core/model/package.h"
#include "core/model/settings.h"
#include "core/model/terms.h"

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

// It lies at debug_file_path(id).
struct RecordedDebugFile {
  std::string id;
  std::string sha256;  // Hex.
  uint64_t size = 0;
  std::string file;  // The one in the archive that it was taken from.
};

// The CI job that built an artifact. All is empty for a build elsewhere.
struct BuildJob {
  std::string builder;     // The workflow, as a URL.
  std::string invocation;  // The run and its attempt, likewise.
  std::string source;      // The repository and its ref.
  std::string commit;
};

// Why an artifact cannot go out, whatever its evidence says.
struct Failure {
  enum class Cause {
    check,
    sibling,  // A package that it needs has failed.
    size,     // It is over its max_size, so no check brings it back.
    stopped,  // Its build began, and ended before it was written.
    missing,  // Its host names it, and the dist has no record of it.
  };

  Cause cause = Cause::check;
  std::string text;
};

struct ArtifactRecord {
  enum class State {
    built,
    broken,        // Its file lies under broken/.
    build_failed,  // It has no file.
  };

  fs::path root;           // The folder that holds manifest/. It is not stored.
  bool is_in_dist = true;  // Otherwise `verify` has made the record up, for an archive that it was given.
  State state = State::built;
  Failure failure;  // Why it is not `built`.

  std::string format;
  std::string name;
  std::string version;         // In the format's spelling.
  std::string source_version;  // As the config or the input wheel spelt it.
  std::string file;            // Relative to the root, when it is not broken.
  std::string channel_file;    // Relative to the channel, or to its GPU folder.
  ArchiveInfo archive;

  Platform platform;
  PythonAbi python;
  Role role = Role::application;
  RuntimeMode runtime = RuntimeMode::bundle;
  PackageFacts facts;
  // Null for an archive that came with none. The config of the job that judges it then gives them.
  std::shared_ptr<const Terms> terms;
  std::vector<std::string> gpus;  // The specs that it was built for.
  std::string gpu_folder;         // With --each-gpu: its folder in a dist and in a channel.

  SplitRole split_role = SplitRole::plain;
  // A host has the name of each processor's device package, and those have the host's.
  std::map<std::string, std::string> device_packages;
  std::string host;
  std::string family;  // As in DeviceParts.

  std::vector<std::string> requirements;
  std::vector<std::string> sibling_files;  // The `file` of each package of the same build that it needs.
  std::vector<Dependency> dependencies;    // Siblings too.
  std::vector<External> externals;
  std::vector<std::string> version_files;
  BuildJob job;
  std::vector<RecordedInput> inputs;
  std::vector<RecordedFile> added_files;
  std::vector<RecordedDebugFile> debug_files;
  std::vector<TestConfig> tests;  // Those that its build's config gave it.

  bool is_built() const { return state == State::built; }
  bool is_broken() const { return state == State::broken; }
  bool has_file() const { return state != State::build_failed; }
  // Whether both are builds of one release for the same users, so that the later takes the other's place.
  bool is_rebuild_of(const ArtifactRecord& other) const;
  // A rebuild from the same input does so under another name too, as with another glibc or build number.
  bool replaces(const ArtifactRecord& earlier) const;
  std::string file_name() const { return fs::path(file).filename(); }
  // Relative to the dist, and to a channel.
  std::string dist_path() const { return fs::path(gpu_folder) / file; }
  std::string channel_path() const { return fs::path(gpu_folder) / channel_file; }
};

// Records as a graph: the siblings that each one names are looked up once.
class Manifest {
 public:
  // Their ids are in this order.
  explicit Manifest(std::vector<ArtifactRecord> records = {});

  const ArtifactRecord& operator[](ArtifactId id) const { return records_[id]; }
  std::vector<ArtifactId> ids() const { return records_.ids(); }
  size_t size() const { return records_.size(); }
  auto begin() const { return records_.begin(); }
  auto end() const { return records_.end(); }

  // An archive's record comes before that of a failure to build it again.
  std::optional<ArtifactId> find(const fs::path& root, const std::string& file) const;
  // Those that it needs itself.
  const std::vector<ArtifactId>& siblings(ArtifactId id) const { return siblings_[id]; }
  // Those and theirs, each after those that it needs.
  std::vector<ArtifactId> all_siblings(ArtifactId id) const;
  // The SHA-256 of each of all_siblings(), by its archive's name.
  std::map<std::string, std::string> sibling_digests(ArtifactId id) const;
  // The files of the siblings that it needs itself, and that have no record here.
  std::vector<std::string> missing_siblings(ArtifactId id) const;
  // None if it is no device package, or its host is missing.
  std::optional<ArtifactId> host_of(ArtifactId id) const;
  // For a host or a shared package: the GPUs' device packages that go with it.
  std::vector<ArtifactId> device_packages_of(ArtifactId id) const;
  // The sets of artifacts that dependencies connect, in either direction. The device packages of each GPU
  // keep to themselves, and shared ones are alone.
  std::vector<std::vector<ArtifactId>> groups() const;

 private:
  IdTable<ArtifactId, ArtifactRecord> records_;
  IdTable<ArtifactId, std::vector<ArtifactId>> siblings_;
  std::map<fs::path, ArtifactId> by_path_;
};

}  // namespace rockpack
