// Parallel loops and pipelines. They hide oneTBB from the rest of the code.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace rockpack {

// Caps the threads of everything that follows. 0 means one for each core.
void limit_jobs(unsigned jobs);
unsigned job_count();

// Calls `work` with each index from 0 to count-1, on all threads. If calls throw, the exception of the lowest
// index is rethrown, so the error that a user sees does not depend on timing.
void parallel_for(size_t count, const std::function<void(size_t)>& work);

// Like parallel_for, but starts `threads` threads of its own, whatever the job limit. It is for work that
// mostly waits rather than computes.
void for_on_own_threads(size_t count, size_t threads, const std::function<void(size_t)>& work);

struct PipelineStage {
  bool ordered = false;  // It takes one item at a time, in order. Otherwise it takes many at once.
  std::function<void(size_t item)> work;
};

// Passes items 0 to count-1 through the stages. At most `slots` items are in flight: item N starts only when
// item N - slots is done. So `item % slots` can be used as an index into a set of reusable buffers.
void run_pipeline(size_t count, size_t slots, const std::vector<PipelineStage>& stages);

}  // namespace rockpack
