// Start-up and device discovery: one CPU agent and GPU agents with made-up specifications.
#include <array>

#include "nullgpu.h"
#include "target.h"

using namespace nullgpu;

namespace {

constexpr uint64_t ticks_per_second = 1'000'000'000;

// Attributes that ROCm 5.2 does not have.
enum {
  system_virtual_memory_supported = 0x205,
  agent_memory_available = 0xA015,
  agent_timestamp_frequency = 0xA016,
  agent_sdma_engine_count = 0xA10A,
  agent_xgmi_engine_count = 0xA10B,
  agent_xcc_count = 0xA111,
  agent_memory_properties = 0xA114,
  agent_aql_extensions = 0xA115,
  agent_scratch_limit_max = 0xA116,
  agent_scratch_limit_current = 0xA117,
};

hsa_status_t reply_text(void* out, const std::string& text) {
  std::memcpy(out, text.c_str(), text.size() + 1);
  return HSA_STATUS_SUCCESS;
}

}  // namespace

extern "C" hsa_status_t hsa_init() {
  if (gpu_targets().empty()) {
    warn("NULLGPU_TARGET and NULLGPU_MACHINES do not describe a GPU");
    return HSA_STATUS_ERROR_INVALID_ISA_NAME;
  }
  for (const Target* target : gpu_targets()) log_event("init " + target->id());
  trap_missing_functions();
  return HSA_STATUS_SUCCESS;
}

extern "C" hsa_status_t hsa_status_string(hsa_status_t, const char** text) {
  return reply<const char*>(static_cast<void*>(text), "an error of the stand-in GPU");
}

extern "C" hsa_status_t hsa_shut_down() { return HSA_STATUS_SUCCESS; }

extern "C" hsa_status_t hsa_system_get_info(uint32_t attribute, void* out) {
  switch (attribute) {
    case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY:
      return reply(out, ticks_per_second);
    case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED:
    case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT:
    case system_virtual_memory_supported:
      return reply(out, false);
    default:
      return lacks_attribute("system", attribute);
  }
}

extern "C" hsa_status_t hsa_system_get_major_extension_table(uint16_t, uint16_t, size_t, void*) {
  return HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

// No event ever happens, nothing is logged, and host memory is always coherent.
extern "C" hsa_status_t hsa_amd_register_system_event_handler(void*, void*) { return HSA_STATUS_SUCCESS; }
extern "C" hsa_status_t hsa_amd_enable_logging(uint8_t*, void*) { return HSA_STATUS_SUCCESS; }
extern "C" hsa_status_t hsa_amd_coherency_set_type(hsa_agent_t, uint32_t) { return HSA_STATUS_SUCCESS; }

extern "C" hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void*), void* data) {
  if (gpu_targets().empty()) return HSA_STATUS_ERROR_NOT_INITIALIZED;
  for (hsa_agent_t agent = cpu_agent; agent.handle < first_gpu.handle + gpu_targets().size(); ++agent.handle)
    if (const hsa_status_t status = visit(agent, data)) return status;
  return HSA_STATUS_SUCCESS;
}

extern "C" hsa_status_t hsa_agent_get_info(hsa_agent_t agent, uint32_t attribute, void* out) {
  const bool gpu = is_gpu(agent);
  switch (attribute) {
    case HSA_AGENT_INFO_DEVICE:
      return reply(out, gpu ? HSA_DEVICE_TYPE_GPU : HSA_DEVICE_TYPE_CPU);
    case HSA_AGENT_INFO_NAME:
      return reply_text(out, gpu ? target_of(agent).processor : "host");
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
      return reply_text(out, "nullgpu (executes no GPU code)");
    case HSA_AMD_AGENT_INFO_UUID:
      return reply_text(out, "GPU-0000000000000000");
    case HSA_AGENT_INFO_PROFILE:
      return reply(out, gpu ? HSA_PROFILE_BASE : HSA_PROFILE_FULL);
    case HSA_AGENT_INFO_VERSION_MAJOR:
    case HSA_AGENT_INFO_VERSION_MINOR:
      return reply<uint16_t>(out, 1);
    case HSA_AGENT_INFO_WAVEFRONT_SIZE:
      return reply(out, target_of(agent).wavefront_size());
    case HSA_AGENT_INFO_WORKGROUP_MAX_SIZE:
      return reply<uint32_t>(out, 1024);
    case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
      return reply<uint16_t[3]>(out, {1024, 1024, 1024});
    case HSA_AGENT_INFO_QUEUE_MAX_SIZE:
      return reply<uint32_t>(out, 4096);
    case HSA_AGENT_INFO_CACHE_SIZE:
      return reply<uint32_t[4]>(out, {16 << 10, 4 << 20});
    case HSA_AGENT_INFO_EXTENSIONS:
      return reply(out, std::array<uint8_t, 128>{});  // No images.
    case HSA_AMD_AGENT_INFO_CACHELINE_SIZE:
    case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
    case HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT:
      return reply<uint32_t>(out, 64);
    case HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU:
      return reply<uint32_t>(out, 4);
    case HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU:
      return reply<uint32_t>(out, 32);
    case HSA_AMD_AGENT_INFO_MEMORY_WIDTH:
      return reply<uint32_t>(out, 256);
    case HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY:
    case HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY:
      return reply<uint32_t>(out, 1000);
    case HSA_AMD_AGENT_INFO_DRIVER_NODE_ID:
      return reply<uint32_t>(out, agent.handle - cpu_agent.handle);
    case HSA_AMD_AGENT_INFO_BDFID:
      return reply<uint32_t>(out, gpu ? (agent.handle - first_gpu.handle) << 8 : 0);
    case HSA_AMD_AGENT_INFO_CHIP_ID:
    case HSA_AMD_AGENT_INFO_DOMAIN:
    case HSA_AMD_AGENT_INFO_ASIC_REVISION:
    case agent_xgmi_engine_count:
      return reply<uint32_t>(out, 0);
    case HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES:
    case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS:
      return reply(out, false);
    case HSA_AMD_AGENT_INFO_HDP_FLUSH: {
      static uint32_t registers[2];  // HIP writes to these to flush a cache.
      return reply(out, hsa_amd_hdp_flush_t{&registers[0], &registers[1]});
    }
    case agent_xcc_count:
      return reply<uint32_t>(out, 1);
    case agent_scratch_limit_max:
    case agent_scratch_limit_current:
    case agent_memory_available:
      return reply(out, gpu_memory_bytes);
    case agent_timestamp_frequency:
      return reply(out, ticks_per_second);
    case agent_sdma_engine_count:
      return reply<uint32_t>(out, 2);
    case agent_memory_properties:
    case agent_aql_extensions:
      return reply(out, std::array<uint8_t, 8>{});
    default:
      return lacks_attribute("agent", attribute);
  }
}

extern "C" hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent, hsa_status_t (*visit)(hsa_isa_t, void*),
                                               void* data) {
  return is_gpu(agent) ? visit({address_of(&target_of(agent))}, data) : HSA_STATUS_SUCCESS;
}

extern "C" hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, uint32_t attribute, void* out) {
  const std::string name = "amdgcn-amd-amdhsa--" + object<const Target>(isa).id();
  switch (attribute) {
    case HSA_ISA_INFO_NAME_LENGTH:
      return reply<uint32_t>(out, name.size() + 1);
    case HSA_ISA_INFO_NAME:
      return reply_text(out, name);
    default:
      return lacks_attribute("ISA", attribute);
  }
}
