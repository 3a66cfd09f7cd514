// The debug information that --split-debug has moved out of a dist's packages.
#pragma once

#include <map>

#include "base/reporter.h"
#include "core/model/plan.h"

namespace rockpack {

// Writes the debug files of one build. Its packages, formats and Pythons share most of them, so each is
// written only once.
class DebugFileWriter {
 public:
  // `others` are the dist's records that this build does not replace. The debug files that they name stay as
  // they are.
  DebugFileWriter(const Plans& plans, const std::vector<ArtifactRecord>& others, Reporter& reporter);

  // Puts the plan's debug files under `root`, and returns what its record says of them.
  std::vector<RecordedDebugFile> write(const Plan& plan, const fs::path& root);

 private:
  std::map<std::string, const DebugFile*> by_id_;
  std::map<fs::path, RecordedDebugFile> written_;
};

// Deletes the debug files in `earlier` that none of the root's `records` names any more.
void remove_unused_debug_files(const std::vector<RecordedDebugFile>& earlier, const fs::path& root,
                               const std::vector<ArtifactRecord>& records);

}  // namespace rockpack
