// What an archive holds. It is kept in the cache, so that an archive need not be unpacked again to be shown.
#pragma once

#include "core/model/rules.h"
#include "core/plugin/format.h"

namespace rockpack {

struct ArchiveContents {
  // Only the sizes of its files' content can be read.
  Installation package;
  std::vector<std::string> digests;          // For each file, of what it holds wherever it is installed.
  std::map<std::string, std::string> sboms;  // Their text, by archive path.
};

// `prefix` is where the files are installed, if anywhere.
ArchiveContents read_contents(Installation package, const fs::path& prefix);

class ContentsNote {
 public:
  // The digest must be that of the archive as it is now.
  ContentsNote(const fs::path& archive, const std::string& sha256, const Format& format, const Rules& rules,
               const WriteSettings& cache);

  std::optional<ArchiveContents> read() const;
  // The package is as it was installed at `target`, with its native facts.
  void write(const Installation& package, const InstallTarget& target) const;

 private:
  WriteSettings cache_;
  std::string subject_;  // Empty if no note is kept.
};

}  // namespace rockpack
