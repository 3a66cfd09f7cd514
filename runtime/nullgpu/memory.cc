// Memory pools, all backed by host memory, and the DMA copies between them.
#include <sys/mman.h>

#include <vector>

#include "signals.h"

using namespace nullgpu;

namespace {

struct Pool {
  hsa_agent_t owner;
  uint32_t segment;
  uint32_t flags;
  size_t size;
};

constexpr uint32_t fine = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
constexpr uint32_t coarse = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
constexpr uint32_t kernarg = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
constexpr size_t page = 4096;
constexpr int pool_recommended_granule = 18;  // ROCm 5.2 does not have it.

// All GPUs have the same ones.
constexpr Pool pools[] = {
    {cpu_agent, HSA_AMD_SEGMENT_GLOBAL, fine, gpu_memory_bytes},
    {cpu_agent, HSA_AMD_SEGMENT_GLOBAL, fine | kernarg, gpu_memory_bytes},
    {cpu_agent, HSA_AMD_SEGMENT_GLOBAL, coarse, gpu_memory_bytes},
    {first_gpu, HSA_AMD_SEGMENT_GLOBAL, coarse, gpu_memory_bytes},
    {first_gpu, HSA_AMD_SEGMENT_GROUP, 0, 64 << 10},
};

}  // namespace

extern "C" hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*visit)(hsa_amd_memory_pool_t, void*), void* data) {
  for (const Pool& pool : pools)
    if (is_gpu(pool.owner) == is_gpu(agent))
      if (hsa_status_t status = visit({address_of(&pool)}, data)) return status;
  return HSA_STATUS_SUCCESS;
}

extern "C" hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t handle, uint32_t attribute,
                                                     void* out) {
  const auto& pool = object<const Pool>(handle);
  switch (attribute) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
      return reply(out, pool.segment);
    case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS:
      return reply(out, pool.flags);
    case HSA_AMD_MEMORY_POOL_INFO_SIZE:
      return reply(out, pool.size);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE:
    case pool_recommended_granule:
      return reply(out, page);
    default:
      return lacks_attribute("memory pool", attribute);
  }
}

// The CPU is told it cannot reach GPU memory, so HIP takes its discrete-GPU copy paths.
extern "C" hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent, hsa_amd_memory_pool_t pool,
                                                           uint32_t attribute, void* out) {
  if (attribute == HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS) return reply<uint32_t>(out, 0);
  if (attribute != HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS) return lacks_attribute("memory access", attribute);
  const bool reachable = is_gpu(agent) || !is_gpu(object<const Pool>(pool).owner);
  return reply(out, reachable ? HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT
                              : HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED);
}

// Memory starts out zeroed. The page before each allocation records its size.
extern "C" hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t pool, size_t size, uint32_t,
                                                     void** out) {
  if (!pool.handle || size > object<const Pool>(pool).size) return HSA_STATUS_ERROR_INVALID_ALLOCATION;
  void* mapping =
      mmap(nullptr, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  *static_cast<size_t*>(mapping) = size;
  return reply(out, static_cast<char*>(mapping) + page);
}

extern "C" hsa_status_t hsa_amd_memory_pool_free(void* memory) {
  if (!memory) return HSA_STATUS_SUCCESS;
  void* mapping = static_cast<char*>(memory) - page;
  munmap(mapping, page + *static_cast<size_t*>(mapping));
  return HSA_STATUS_SUCCESS;
}

// With a single address space there is nothing to pin, map or look up.
extern "C" hsa_status_t hsa_amd_memory_lock_to_pool(void* memory, size_t, hsa_agent_t*, int,
                                                    hsa_amd_memory_pool_t, uint32_t, void** out) {
  return reply(out, memory);
}
extern "C" hsa_status_t hsa_amd_memory_unlock(void*) { return HSA_STATUS_SUCCESS; }
extern "C" hsa_status_t hsa_amd_agents_allow_access(uint32_t, const hsa_agent_t*, const uint32_t*,
                                                    const void*) {
  return HSA_STATUS_SUCCESS;
}
extern "C" hsa_status_t hsa_amd_pointer_info(const void*, hsa_amd_pointer_info_t* info, void* (*)(size_t),
                                             uint32_t*, hsa_agent_t**) {
  return reply(&info->type, HSA_EXT_POINTER_TYPE_UNKNOWN);
}

extern "C" hsa_status_t hsa_memory_copy(void* to, const void* from, size_t size) {
  std::memmove(to, from, size);
  return HSA_STATUS_SUCCESS;
}

extern "C" hsa_status_t hsa_amd_memory_async_copy(void* to, hsa_agent_t, const void* from, hsa_agent_t,
                                                  size_t size, uint32_t count,
                                                  const hsa_signal_t* dependencies, hsa_signal_t done) {
  submit([=, waits = std::vector(dependencies, dependencies + count)] {
    for (hsa_signal_t signal : waits)
      if (hsa_signal_load_relaxed(signal) != 0) return false;
    std::memmove(to, from, size);
    complete(done);
    return true;
  });
  return HSA_STATUS_SUCCESS;
}

extern "C" hsa_status_t hsa_amd_memory_copy_engine_status(hsa_agent_t, hsa_agent_t, uint32_t* idle_engines) {
  return reply<uint32_t>(idle_engines, 0b11);
}

extern "C" hsa_status_t hsa_amd_memory_get_preferred_copy_engine(hsa_agent_t, hsa_agent_t,
                                                                 uint32_t* engines) {
  return reply<uint32_t>(engines, 1);
}

extern "C" hsa_status_t hsa_amd_memory_async_copy_on_engine(void* to, hsa_agent_t, const void* from,
                                                            hsa_agent_t, size_t size, uint32_t count,
                                                            const hsa_signal_t* dependencies,
                                                            hsa_signal_t done, uint32_t /*engine*/,
                                                            bool /*force*/) {
  return hsa_amd_memory_async_copy(to, first_gpu, from, first_gpu, size, count, dependencies, done);
}
