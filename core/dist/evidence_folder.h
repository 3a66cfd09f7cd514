// A folder of evidence: a file for each run, and the runs' logs. A name never gets other bytes, so the
// folders of several runners merge by copying.
#pragma once

#include "core/model/evidence.h"

namespace rockpack {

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
