// Writes zips as PyPI and uv demand them: no data descriptors, comments or gaps, and Zip64 only where it is
// needed. The bytes depend on the members, the compression level, the timestamp and the version of
// libdeflate. They never depend on the number of threads or on the cache.
#pragma once

#include <vector>

#include "formats/archive_limits.h"
#include "formats/write_settings.h"
#include "formats/zip/output.h"

namespace rockpack {

struct ZipEntry {
  std::string path;
  Content content;
  bool executable = false;
  bool stored = false;  // Not deflated.
};

// Every call throws if a path escapes, is not printable UTF-8 or is there twice.
class ZipWriter {
 public:
  // `output` starts empty and outlives the writer. The caller commits it after finish().
  ZipWriter(OutputFile& output, WriteSettings settings, bool with_md5 = false);

  // Packs a batch on all threads, so a few large batches are faster than many small ones. Returns the raw
  // SHA-256 of each entry.
  std::vector<std::string> add(const std::vector<ZipEntry>& entries);
  // Adds an uncompressed member whose size is not known in advance. It consists of whatever `produce` passes
  // to its sink.
  void add_stream(const std::string& path, const std::function<void(const ByteSink&)>& produce);
  ArchiveDigests finish();

 private:
  WriteSettings settings_;
  ZipOutput output_;
  MemberPaths paths_;
};

}  // namespace rockpack
