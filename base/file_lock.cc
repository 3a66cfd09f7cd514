#include "base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/interrupt.h"

namespace rockpack {
namespace {

bool is_still_at_its_path(const File& file) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.descriptor(), &opened) == 0 && stat(file.path().c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

FileLock::FileLock(const fs::path& path, Afterwards afterwards, std::function<void()> on_wait)
    : afterwards_(afterwards) {
  fs::create_directories(path.parent_path());
  while (!is_held_) {
    throw_if_interrupted();
    file_.emplace(path, O_RDWR | O_CREAT);
    // This polls, because a blocking flock would be restarted after a signal and Ctrl-C could not end it.
    if (flock(file_->descriptor(), LOCK_EX | LOCK_NB) == 0) {
      // The holder before us may have removed the file that we waited on.
      is_held_ = is_still_at_its_path(*file_);
    } else if (errno == ENOSYS || errno == ENOLCK || errno == EOPNOTSUPP) {
      return;
    } else if (errno == EWOULDBLOCK) {
      if (on_wait) std::exchange(on_wait, {})();
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    } else {
      throw_system_error("cannot lock " + path.string());
    }
  }
}

FileLock::~FileLock() {
  if (afterwards_ == Afterwards::remove_file) unlink(file_->path().c_str());
}

}  // namespace rockpack
