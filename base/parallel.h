#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace rockpack {

// Caps the threads of everything that follows. 0 means one for each core.
void limit_jobs(unsigned jobs);
unsigned job_count();

// Calls `work` for 0 to count-1 on all threads, and throws the failure of the lowest index.
void parallel_for(size_t count, const std::function<void(size_t)>& work);

// The same on threads that are made for it, for work that waits rather than computes.
void for_on_own_threads(size_t count, size_t threads, const std::function<void(size_t)>& work);

struct PipelineStage {
  bool ordered = false;  // It takes one item at a time, in order. Otherwise it takes many at once.
  std::function<void(size_t item)> work;
};

// Takes items 0 to count-1 through the stages. An item starts only when the one `slots` before it is
// done, so `item % slots` can name its buffers.
void run_pipeline(size_t count, size_t slots, const std::vector<PipelineStage>& stages);

}  // namespace rockpack
