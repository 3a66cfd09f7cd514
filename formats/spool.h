// Temporary storage on disk for bytes that a build produces, such as code that was compressed again, so that
// they take no memory. The file has no name, and disappears with the spool and the last Content that refers
// to it.
#pragma once

#include <mutex>

#include "base/content.h"

namespace rockpack {

class Spool {
 public:
  // Stores the bytes and returns a Content for them. It may be called from any thread. The first call makes
  // the file, in TMPDIR. If that fails or the disk is full, the bytes are kept in memory instead.
  Content add(std::string_view bytes);

 private:
  class Storage;

  std::mutex mutex_;
  std::shared_ptr<Storage> storage_;
};

// A copy that does not depend on the sources of `content`.
Content spooled(const Content& content, Spool& spool);

}  // namespace rockpack
