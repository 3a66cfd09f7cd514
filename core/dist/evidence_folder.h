// A folder of evidence: a file for each run, and the runs' logs. Files are only ever added, so the folders of
// several runners merge by copying.
#pragma once

#include "core/model/evidence.h"

namespace rockpack {

class EvidenceFolder {
 public:
  // With an empty path, nothing is stored.
  explicit EvidenceFolder(fs::path path = {}) : path_(std::move(path)) {}

  const fs::path& path() const { return path_; }
  void add(const Evidence& run) const;
  // Copies a log to `name` under logs/, and returns its path for Check::log.
  std::string add_log(const fs::path& log, const fs::path& name) const;

  // These are oldest first.
  std::vector<Evidence> read() const;
  std::vector<Evidence> read_at_any_depth() const;

 private:
  fs::path path_;
};

}  // namespace rockpack
