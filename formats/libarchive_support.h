// What reading and writing through libarchive have in common.
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <exception>
#include <memory>
#include <string>

#include "base/error.h"

namespace rockpack {

// No exception may pass through C, so a callback's is kept until libarchive has returned.
class CallbackGuard {
 public:
  template <class Work>
  la_ssize_t run(Work work) noexcept {
    try {
      if (!failure_) return work();
    } catch (...) {
      failure_ = std::current_exception();
    }
    return ARCHIVE_FATAL;
  }

  // Passes on any `status` that is not a failure.
  la_ssize_t check(archive* handle, la_ssize_t status, const std::string& context) const {
    if (failure_) std::rethrow_exception(failure_);
    if (status >= ARCHIVE_OK || status == ARCHIVE_WARN) return status;
    const char* reason = archive_error_string(handle);
    throw Error(context + ": " + (reason != nullptr ? reason : "it ends too early"));
  }

 private:
  std::exception_ptr failure_;
};

using ArchiveHandle = std::unique_ptr<archive, int (*)(archive*)>;

}  // namespace rockpack
