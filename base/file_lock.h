#pragma once

#include <optional>

#include "base/file.h"

namespace rockpack {

// An exclusive lock between processes. The kernel drops it when its holder dies.
class FileLock {
 public:
  enum class Afterwards { keep_file, remove_file };

  // Makes the file and its folders, and waits for the lock. It calls `on_wait` once if it has to wait.
  FileLock(const fs::path& path, Afterwards afterwards, std::function<void()> on_wait = {});
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  // False on a file system that does not support locks, as on some clusters. The constructor then returns
  // without a lock instead of failing.
  bool is_held() const { return is_held_; }

 private:
  std::optional<File> file_;
  Afterwards afterwards_;
  bool is_held_ = false;
};

}  // namespace rockpack
