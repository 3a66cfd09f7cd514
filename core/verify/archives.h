// The archives of one verification. Each is hashed once, and unpacked once for all the runs that need it.
#pragma once

#include <mutex>

#include "base/reporter.h"
#include "core/model/record.h"
#include "core/plugin/format.h"

namespace rockpack {

class UnpackedArchive;

// Where one run installs its archives, and the rules by which it reads their files.
struct InstallSite {
  InstallSite(const InstallTarget& target, const Rules& rules);

  const InstallTarget& target;
  const Rules& rules;
  // Runs with the same key can share an unpacked archive. It takes longer to make than a small archive takes
  // to copy, so a run makes it once.
  std::string key;
};

// Any thread may use it.
class Archives {
 public:
  // `hashed` has the state of files whose digest is known already, by that digest.
  Archives(const Manifest& manifest, std::map<std::string, FileState> hashed, const Formats& formats,
           WriteSettings cache, Reporter& reporter);

  const Manifest& manifest() const { return manifest_; }

  // Whether the artifact's archive and those of its siblings exist and match the digests in the manifest. A
  // problem with an archive is reported only once.
  bool can_install(ArtifactId id);

  // expect() announces a run, and release() ends it. An archive stays unpacked until the last announced run
  // that needs it has been released.
  void expect(ArtifactId subject);
  void release(ArtifactId subject);

  // Installs the archive into the prefix, leaving any file that is there already, and reads the ELF and
  // device code facts of its files. The result's contents may point into an unpacked copy that several runs
  // share. That copy is added to `kept`, which the caller must hold for as long as it uses the result.
  Installation install(ArtifactId id, const InstallSite& site,
                       std::vector<std::shared_ptr<const UnpackedArchive>>& kept);

 private:
  struct State {
    std::mutex mutex;  // It is held while the archive is read, so that other runs wait for the result.
    std::optional<bool> is_intact;
    size_t expected_runs = 0;
    std::map<std::string, std::shared_ptr<const UnpackedArchive>> unpacked;  // By InstallSite::key.
  };

  State& state_of(ArtifactId id) { return states_.at(static_cast<size_t>(id)); }
  std::vector<ArtifactId> with_siblings(ArtifactId id) const;
  bool is_intact(ArtifactId id);
  Installation unpack(ArtifactId id, const InstallTarget& target, const Rules& rules);

  const Manifest& manifest_;
  std::map<std::string, FileState> hashed_;
  const Formats& formats_;
  WriteSettings cache_;
  Reporter& reporter_;
  std::vector<State> states_;
};

}  // namespace rockpack
