// A description of what an archive holds. It is kept in the cache, so that `inspect` and `diff` need not
// unpack the archive again.
#pragma once

#include "core/model/rules.h"
#include "core/plugin/format.h"

namespace rockpack {

struct ArchiveContents {
  // When this comes from the cache, each file's content is zeros of the right size.
  Installation package;
  // A digest for each file, which does not depend on where the package was installed.
  std::vector<std::string> digests;
  std::map<std::string, std::string> sboms;  // The text of each SBOM, by its archive path.
};

// `prefix` is where the files are installed, if anywhere.
ArchiveContents read_contents(Installation package, const fs::path& prefix);

// The cache's entry for one archive's contents.
class ContentsNote {
 public:
  // `sha256` must be the digest of the archive as it is now, since the note is found by it.
  ContentsNote(const fs::path& archive, const std::string& sha256, const Format& format, const Rules& rules,
               const WriteSettings& cache);

  std::optional<ArchiveContents> read() const;
  // `package` must be as it was installed at `target`, with its ELF and device code already read.
  void write(const Installation& package, const InstallTarget& target) const;

 private:
  WriteSettings cache_;
  std::string subject_;  // Empty if no note is kept.
};

}  // namespace rockpack
