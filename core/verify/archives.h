// The archives of one verification. Each is hashed once, and unpacked once for all the runs that need it.
#pragma once

#include <mutex>

#include "base/reporter.h"
#include "core/model/record.h"
#include "core/plugin/format.h"

namespace rockpack {

class UnpackedArchive;

// Any thread may use it.
class Archives {
 public:
  Archives(const Manifest& manifest, const Formats& formats, WriteSettings cache, Reporter& reporter);

  const Manifest& manifest() const { return manifest_; }

  // Whether it and its siblings are there, and are the ones that were built. A problem is reported once.
  bool can_install(ArtifactId id);

  // An archive stays unpacked until the last of the expected runs that needs it has been released.
  void expect(ArtifactId subject);
  void release(ArtifactId subject);

  // Puts the archive's files into the prefix, but for those that are there already, and reads their native
  // facts. The result's content may lie elsewhere, and lasts as long as `kept` does.
  Installation install(ArtifactId id, const InstallTarget& target, const Rules& rules,
                       std::vector<std::shared_ptr<const UnpackedArchive>>& kept);

 private:
  struct State {
    std::mutex mutex;  // It is held while the archive is read, so that other runs wait for the result.
    std::optional<bool> is_intact;
    size_t expected_runs = 0;
    std::map<std::string, std::shared_ptr<const UnpackedArchive>> unpacked;  // By Python and rules.
  };

  State& state_of(ArtifactId id) { return states_.at(static_cast<size_t>(id)); }
  std::vector<ArtifactId> with_siblings(ArtifactId id) const;
  bool is_intact(ArtifactId id);
  Installation unpack(ArtifactId id, const InstallTarget& target, const Rules& rules);

  const Manifest& manifest_;
  const Formats& formats_;
  WriteSettings cache_;
  Reporter& reporter_;
  std::vector<State> states_;
};

}  // namespace rockpack
