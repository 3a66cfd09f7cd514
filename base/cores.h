#pragma once

#include <condition_variable>
#include <mutex>

#include "base/parallel.h"

namespace rockpack {

// A lock that as many threads can hold as there are cores.
class Cores {
 public:
  void lock() {
    std::unique_lock guard(mutex_);
    freed_.wait(guard, [&] { return taken_ < job_count(); });
    ++taken_;
  }
  void unlock() {
    const std::lock_guard guard(mutex_);
    --taken_;
    freed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  unsigned taken_ = 0;
};

}  // namespace rockpack
