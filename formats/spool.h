// Keeps bytes that a build makes on disk, so that they take no memory. The file has no name, and goes with
// the last Content that refers to it.
#pragma once

#include <mutex>

#include "base/content.h"

namespace rockpack {

class Spool {
 public:
  // From any thread. The first call makes the file, in the temporary folder. What that cannot take stays in
  // memory.
  Content add(std::string_view bytes);

 private:
  class Storage;

  std::mutex mutex_;
  std::shared_ptr<Storage> storage_;
};

// A copy that does not depend on the sources of `content`.
Content spooled(const Content& content, Spool& spool);

}  // namespace rockpack
