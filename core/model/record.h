// The record of an artifact: what it is, what went into it and what it needs. A build stores one for each
// artifact in the dist's manifest, and publishing copies it into the signed statement.
#pragma once

#include "core/model/facts.h"
#include "core/model/package.h"
#include "core/model/settings.h"
#include "core/model/terms.h"

namespace rockpack {

// Something that an artifact was made from: an input wheel, or a package that files were taken from.
struct RecordedInput {
  std::string name;
  std::string sha256;  // Hex; empty if it has no single digest.
  std::string purl;
};

// A file that the package has because another one wants it.
struct RecordedFile {
  std::string path;       // In the archive.
  std::string reason;     // "needed", "opened by name", "data", "included"
  std::string wanted_by;  // The archive path of the file that wants it; empty for --include.
};

// A file of debug information. It lies at debug_file_path(id), in a dist and in a channel.
struct RecordedDebugFile {
  std::string id;
  std::string sha256;  // Hex.
  uint64_t size = 0;
  std::string file;  // The archive path of the file that it was taken from.
};

// The CI job that built an artifact. Every field is empty for a build outside CI.
struct BuildJob {
  std::string builder;     // The workflow, as a URL.
  std::string invocation;  // The run and its attempt, as a URL.
  std::string source;      // The repository and its ref.
  std::string commit;
};

// Why an artifact cannot go out, whatever its evidence says.
struct Failure {
  enum class Cause {
    check,
    sibling,  // A package that it needs has failed.
    size,     // It is over its max_size, which no later pass of a check can clear.
    stopped,  // Its build began, and ended before it was written.
    missing,  // It is a device package that its host package names, but the dist has no record of it.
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
  bool is_in_dist = true;  // False for a record that `verify` made up for an archive outside any dist.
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
  // The waivers and rules that it was built under. Null for an archive that came with none, which is judged
  // by the config of the current job instead.
  std::shared_ptr<const Terms> terms;
  std::vector<std::string> gpus;  // The specs that it was built for.
  std::string gpu_folder;         // With --each-gpu: its folder in a dist and in a channel.

  SplitRole split_role = SplitRole::plain;
  // A host package has the name of each processor's device package in `device_packages`. A device package or
  // a shared one has its host package's name in `host`.
  std::map<std::string, std::string> device_packages;
  std::string host;
  std::string family;  // As in DeviceParts.

  std::vector<std::string> requirements;
  std::vector<std::string> sibling_files;  // The `file` of each package of the same build that it needs.
  std::vector<Dependency> dependencies;    // These include its siblings.
  std::vector<External> externals;
  std::vector<std::string> version_files;
  BuildJob job;
  std::vector<RecordedInput> inputs;
  std::vector<RecordedFile> added_files;
  std::vector<RecordedDebugFile> debug_files;
  // The tests that the build's config gave it. The gate goes on asking for them.
  std::vector<TestConfig> tests;

  bool is_built() const { return state == State::built; }
  bool is_broken() const { return state == State::broken; }
  bool has_file() const { return state != State::build_failed; }
  // Whether both are builds of one release for the same users, so that the later takes the other's place.
  bool is_rebuild_of(const ArtifactRecord& other) const;
  // Whether this build takes the place of `earlier` in a dist: it has the same file name, or it is a rebuild
  // from the same input whose name differs, for example by its glibc floor or build number.
  bool replaces(const ArtifactRecord& earlier) const;
  std::string file_name() const { return fs::path(file).filename(); }
  // Relative to the dist, and to a channel.
  std::string dist_path() const { return fs::path(gpu_folder) / file; }
  std::string channel_path() const { return fs::path(gpu_folder) / channel_file; }
};

// A set of records as a graph. Records name their siblings by file, and this resolves those names to ids.
class Manifest {
 public:
  // The records get their ids in the order given.
  explicit Manifest(std::vector<ArtifactRecord> records = {});

  const ArtifactRecord& operator[](ArtifactId id) const { return records_[id]; }
  std::vector<ArtifactId> ids() const { return records_.ids(); }
  size_t size() const { return records_.size(); }
  auto begin() const { return records_.begin(); }
  auto end() const { return records_.end(); }

  // A file can have two records: that of its archive, and that of a later build which failed. This returns
  // the archive's.
  std::optional<ArtifactId> find(const fs::path& root, const std::string& file) const;
  // The siblings that it depends on directly.
  const std::vector<ArtifactId>& siblings(ArtifactId id) const { return siblings_[id]; }
  // Its direct and indirect siblings, each after those that it needs.
  std::vector<ArtifactId> all_siblings(ArtifactId id) const;
  // The SHA-256 of each of all_siblings(), by its archive's name.
  std::map<std::string, std::string> sibling_digests(ArtifactId id) const;
  // The files of its direct siblings that have no record here.
  std::vector<std::string> missing_siblings(ArtifactId id) const;
  // The host package of a device package or a shared one. None for other packages, or if it is missing.
  std::optional<ArtifactId> host_of(ArtifactId id) const;
  // For a host package or a shared one, the device packages that go with it.
  std::vector<ArtifactId> device_packages_of(ArtifactId id) const;
  // The sets of artifacts that dependencies connect, in either direction. The gate releases each set as a
  // whole. The edges from device packages to host packages and to shared ones are ignored, so that one GPU's
  // failure does not hold back the others. A shared package is thus a set of its own.
  std::vector<std::vector<ArtifactId>> groups() const;

 private:
  IdTable<ArtifactId, ArtifactRecord> records_;
  IdTable<ArtifactId, std::vector<ArtifactId>> siblings_;
  std::map<fs::path, ArtifactId> by_path_;
};

}  // namespace rockpack
