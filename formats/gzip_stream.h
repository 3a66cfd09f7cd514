// Writes a gzip stream of one member, compressing chunks of it on many threads. The bytes do not depend on
// the number of threads.
#pragma once

#include "formats/write_settings.h"

namespace rockpack {

class GzipStream {
 public:
  GzipStream(Compression compression, ByteSink sink);

  void write(std::string_view bytes);
  void finish();

 private:
  void compress_pending();

  Compression compression_;
  ByteSink sink_;
  uint64_t batch_size_;  // A whole number of chunks.
  std::string pending_;
  uint64_t size_ = 0;
  uint32_t crc_ = 0;
};

// Throws, naming `origin`, if the content is in gzip's format and gzip would find it damaged.
void check_if_gzip(const Content& content, const std::string& origin);

}  // namespace rockpack
