#pragma once

#include <cstddef>
#include <functional>

namespace rockpack {

// Caps the threads of everything that follows. 0 means one for each core.
void limit_jobs(unsigned jobs);
unsigned job_count();

// Calls `work` for 0 to count-1 on all threads, and throws the failure of the lowest index.
void parallel_for(size_t count, const std::function<void(size_t)>& work);

}  // namespace rockpack
