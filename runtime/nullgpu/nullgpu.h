// Shared by every part of nullgpu: the agents, handle conversion and the event log.
#pragma once

#include <cstring>
#include <span>
#include <string>

#include "hsa_abi.h"

namespace nullgpu {

// The GPUs follow the first in the order of NULLGPU_TARGET.
constexpr hsa_agent_t cpu_agent{1}, first_gpu{2};
constexpr uint64_t gpu_memory_bytes = 16ull << 30;

inline bool is_gpu(hsa_agent_t agent) { return agent.handle >= first_gpu.handle; }

// The process-wide T. It is never destroyed: HIP still calls HSA from its static destructors.
template <class T>
T& global() {
  static T* instance = new T;
  return *instance;
}

// An HSA handle is the address of the object behind it.
template <class T>
T& object(Handle h) {
  return *reinterpret_cast<T*>(h.handle);
}
inline uint64_t address_of(const void* p) { return reinterpret_cast<uint64_t>(p); }

// Answers a *_get_info query. T must be the type HSA specifies for the attribute.
template <class T>
hsa_status_t reply(void* out, const T& value) {
  std::memcpy(out, &value, std::span(&value, 1).size_bytes());
  return HSA_STATUS_SUCCESS;
}

void log_event(const std::string& line);  // Appends to the file named by NULLGPU_LOG, if any.
void warn(const std::string& line);       // Writes to stderr.
// The runtime asked for something that a real GPU has, so what follows says nothing of the package.
void report_lack(const std::string& what);
void trap_missing_functions();

inline hsa_status_t lacks_attribute(const std::string& owner, uint32_t attribute) {
  report_lack(owner + " attribute " + std::to_string(attribute));
  return HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

}  // namespace nullgpu
