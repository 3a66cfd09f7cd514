// A dist on disk. It has one or more roots: itself, and a folder for each GPU of --each-gpu. A root holds
// archives, a record for each in manifest/, evidence/, broken/, and the indexes of formats that have them.
//
// Every file appears by a rename, so reading needs no lock. Each change to records or archives holds the
// root's lock from reading the records to writing the indexes.
#pragma once

#include "base/reporter.h"
#include "core/dist/evidence_files.h"
#include "core/model/evidence.h"
#include "core/model/record.h"
#include "core/plugin/format.h"

namespace rockpack {

// The archive's current path, which is under broken/ if it has failed.
fs::path archive_path(const ArtifactRecord& record);
EvidenceFolder evidence_folder(const ArtifactRecord& record);

class Dist {
 public:
  Dist(fs::path folder, const Formats& formats, Reporter& reporter)
      : folder_(std::move(folder)), formats_(formats), reporter_(reporter) {}

  // Looks for the dist that an archive lies in. Returns its records and the archive's id among them.
  static std::optional<std::pair<Manifest, ArtifactId>> find_around(const fs::path& archive,
                                                                    Reporter& reporter);

  const fs::path& folder() const { return folder_; }
  fs::path root_for(const std::string& gpu_folder) const {
    return gpu_folder.empty() ? folder_ : folder_ / gpu_folder;
  }
  // Reads the records of every root, each after those that it needs. Throws if there are none.
  Manifest read() const;
  // Reads the record again, since another process may have changed its state. Returns `record` itself if its
  // archive has been replaced since.
  ArtifactRecord current(const ArtifactRecord& record) const;

  // The records in the same root whose file name contains this package's name. They include its earlier
  // builds and its device packages, and may include others. This saves reading every record of a large dist.
  std::vector<ArtifactRecord> namesakes(const ArtifactRecord& record) const;

  // Adds an archive and its record. `place` is called under the lock, and must put the archive under the
  // record's root. The earlier builds that this one replaces are removed, as are the records of failures to
  // build it.
  void add_archive(const ArtifactRecord& record, const std::function<void()>& place) const;
  // Brings the format's indexes, such as conda's repodata.json, up to date with the archives that were added.
  void index(const fs::path& root, const std::string& format) const;
  // Records that a build failed. Such a record has a file of its own, so it never replaces an archive's.
  void add_failure(const ArtifactRecord& record) const;
  void remove_failure(const ArtifactRecord& record) const;
  // Moves the archive into broken/ or back out, as its new runs decide. Returns whether it is broken now.
  bool apply_runs(const ArtifactRecord& record, const std::vector<Evidence>& runs) const;

 private:
  void change(const fs::path& root, const std::function<void()>& make_change) const;

  fs::path folder_;
  const Formats& formats_;
  Reporter& reporter_;
};

// The functions below decide which failures put an archive into broken/, and which passes take it out again.

// The first failure that shows a fault of the package whatever the GPU, or null. Any other failure leaves the
// archive in place, held back by its evidence alone: the GPU may have been at fault, and other GPUs' runners
// still need the file.
const Check* find_package_fault(const std::vector<Evidence>& runs);

// Whether `runs` passed the load level, and also every check that found a fault in these bytes according to
// `history`. A run that leaves such a check out does not show that the fault is gone.
bool is_fixed(const ArtifactRecord& record, const std::vector<Evidence>& runs,
              const std::vector<Evidence>& history);

// Whether the wheel lies in a dist that has a record of it, and so was written by an earlier build.
bool is_recorded_wheel(const fs::path& wheel);

}  // namespace rockpack
