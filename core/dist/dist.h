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

// Where an archive lies now.
fs::path archive_path(const ArtifactRecord& record);
EvidenceFolder evidence_folder(const ArtifactRecord& record);

class Dist {
 public:
  Dist(fs::path folder, const Formats& formats, Reporter& reporter)
      : folder_(std::move(folder)), formats_(formats), reporter_(reporter) {}

  // The records of the dist that an archive lies in, and the archive's among them.
  static std::optional<std::pair<Manifest, ArtifactId>> find_around(const fs::path& archive,
                                                                    Reporter& reporter);

  const fs::path& folder() const { return folder_; }
  fs::path root_for(const std::string& gpu_folder) const {
    return gpu_folder.empty() ? folder_ : folder_ / gpu_folder;
  }
  // Each record comes after those that it needs. Throws if there are none.
  Manifest read() const;
  // The record as it stands now, or `record` itself if its archive has been replaced since.
  ArtifactRecord current(const ArtifactRecord& record) const;

  // The records in the root of this one whose package's name begins with its own, as its device packages' do.
  std::vector<ArtifactRecord> namesakes(const ArtifactRecord& record) const;

  // `place` puts the archive under the record's root. What earlier failures to build it left is cleared.
  void add_archive(const ArtifactRecord& record, const std::function<void()>& place) const;
  // Brings the format's indexes, such as conda's repodata.json, up to date with the archives that were added.
  void index(const fs::path& root, const std::string& format) const;
  // It never replaces the record of an archive.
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

// Which failures put an archive into broken/, and which passes take it out again.
// The first failure that needs no GPU to show, or null. Any other leaves the archive in place, held back
// by its evidence alone: the GPU may have been at fault, and other GPUs' runners still need the file.
const Check* find_package_fault(const std::vector<Evidence>& runs);

// Whether `runs` passed the load level, and every check that has broken these bytes before. A run that leaves
// such a check out proves nothing.
bool is_fixed(const ArtifactRecord& record, const std::vector<Evidence>& runs,
              const std::vector<Evidence>& history);

}  // namespace rockpack
