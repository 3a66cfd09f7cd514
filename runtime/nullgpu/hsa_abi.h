// The part of HSA's binary interface that nullgpu uses, so that rockpack builds without ROCm. The names are
// HSA's, and a test holds the values and layouts against its headers. Each of its enums is 32 bits wide.
#pragma once

#include <cstdint>

namespace nullgpu {

enum : uint32_t {
  AMD_SIGNAL_KIND_USER = 1,
  HSA_AGENT_INFO_CACHE_SIZE = 18,
  HSA_AGENT_INFO_DEVICE = 17,
  HSA_AGENT_INFO_EXTENSIONS = 20,
  HSA_AGENT_INFO_NAME = 0,
  HSA_AGENT_INFO_PROFILE = 4,
  HSA_AGENT_INFO_QUEUE_MAX_SIZE = 14,
  HSA_AGENT_INFO_VERSION_MAJOR = 21,
  HSA_AGENT_INFO_VERSION_MINOR = 22,
  HSA_AGENT_INFO_WAVEFRONT_SIZE = 6,
  HSA_AGENT_INFO_WORKGROUP_MAX_DIM = 7,
  HSA_AGENT_INFO_WORKGROUP_MAX_SIZE = 8,
  HSA_AMD_AGENT_INFO_ASIC_REVISION = 0xa012,
  HSA_AMD_AGENT_INFO_BDFID = 0xa006,
  HSA_AMD_AGENT_INFO_CACHELINE_SIZE = 0xa001,
  HSA_AMD_AGENT_INFO_CHIP_ID = 0xa000,
  HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT = 0xa002,
  HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT = 0xa014,
  HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES = 0xa010,
  HSA_AMD_AGENT_INFO_DOMAIN = 0xa00f,
  HSA_AMD_AGENT_INFO_DRIVER_NODE_ID = 0xa004,
  HSA_AMD_AGENT_INFO_HDP_FLUSH = 0xa00e,
  HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY = 0xa003,
  HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU = 0xa00a,
  HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY = 0xa008,
  HSA_AMD_AGENT_INFO_MEMORY_WIDTH = 0xa007,
  HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU = 0xa00b,
  HSA_AMD_AGENT_INFO_PRODUCT_NAME = 0xa009,
  HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS = 0xa013,
  HSA_AMD_AGENT_INFO_UUID = 0xa011,
  HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS = 0,
  HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS = 1,
  HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT = 1,
  HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED = 0,
  HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED = 4,
  HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED = 2,
  HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT = 1,
  HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS = 1,
  HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE = 6,
  HSA_AMD_MEMORY_POOL_INFO_SEGMENT = 0,
  HSA_AMD_MEMORY_POOL_INFO_SIZE = 2,
  HSA_AMD_SEGMENT_GLOBAL = 0,
  HSA_AMD_SEGMENT_GROUP = 3,
  HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT = 0x202,
  HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED = 0x201,
  HSA_DEVICE_TYPE_CPU = 0,
  HSA_DEVICE_TYPE_GPU = 1,
  HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK = 15,
  HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE = 13,
  HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE = 11,
  HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT = 22,
  HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE = 14,
  HSA_EXECUTABLE_SYMBOL_INFO_TYPE = 0,
  HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS = 21,
  HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST = 10,
  HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE = 9,
  HSA_EXT_POINTER_TYPE_UNKNOWN = 0,
  HSA_ISA_INFO_NAME = 1,
  HSA_ISA_INFO_NAME_LENGTH = 0,
  HSA_PACKET_TYPE_BARRIER_AND = 3,
  HSA_PACKET_TYPE_INVALID = 1,
  HSA_PACKET_TYPE_KERNEL_DISPATCH = 2,
  HSA_PACKET_TYPE_VENDOR_SPECIFIC = 0,
  HSA_PROFILE_BASE = 0,
  HSA_PROFILE_FULL = 1,
  HSA_QUEUE_FEATURE_KERNEL_DISPATCH = 1,
  HSA_SIGNAL_CONDITION_EQ = 0,
  HSA_SIGNAL_CONDITION_LT = 2,
  HSA_SIGNAL_CONDITION_NE = 1,
  HSA_STATUS_ERROR = 0x1000,
  HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS = 0x100d,
  HSA_STATUS_ERROR_INVALID_ALLOCATION = 0x1003,
  HSA_STATUS_ERROR_INVALID_ARGUMENT = 0x1001,
  HSA_STATUS_ERROR_INVALID_CODE_OBJECT = 0x1010,
  HSA_STATUS_ERROR_INVALID_ISA_NAME = 0x1017,
  HSA_STATUS_ERROR_INVALID_SYMBOL_NAME = 0x1013,
  HSA_STATUS_ERROR_NOT_INITIALIZED = 0x100b,
  HSA_STATUS_ERROR_OUT_OF_RESOURCES = 0x1008,
  HSA_STATUS_SUCCESS = 0,
  HSA_SYMBOL_KIND_KERNEL = 1,
  HSA_SYMBOL_KIND_VARIABLE = 0,
  HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY = 3,
};

using hsa_status_t = uint32_t;
using hsa_signal_condition_t = uint32_t;
using hsa_signal_value_t = int64_t;
using hsa_amd_signal_handler = bool (*)(hsa_signal_value_t, void*);

struct Handle {
  uint64_t handle;
};
using hsa_agent_t = Handle;
using hsa_amd_memory_pool_t = Handle;
using hsa_code_object_reader_t = Handle;
using hsa_executable_symbol_t = Handle;
using hsa_executable_t = Handle;
using hsa_isa_t = Handle;
using hsa_signal_t = Handle;

struct Interval {
  uint64_t start, end;
};
using hsa_amd_profiling_async_copy_time_t = Interval;
using hsa_amd_profiling_dispatch_time_t = Interval;

struct hsa_amd_hdp_flush_t {
  uint32_t *memory, *registers;
};

// The real one goes on.
struct hsa_amd_pointer_info_t {
  uint32_t size;
  uint32_t type;
};

struct hsa_kernel_dispatch_packet_t {
  uint16_t header;
  uint16_t setup;
  uint16_t workgroup_size[3];
  uint32_t grid_size[3];
  uint32_t unused[2];
  uint64_t kernel_object;
  void* kernarg_address;
};

struct hsa_barrier_and_packet_t {
  uint16_t header;
  hsa_signal_t dep_signal[5];
  uint64_t unused;
  hsa_signal_t completion_signal;
};

struct hsa_queue_t {
  uint32_t type;
  uint32_t features;
  void* base_address;
  hsa_signal_t doorbell_signal;
  uint32_t size;
  uint64_t id;
};

struct alignas(64) amd_queue_t {
  hsa_queue_t hsa_queue;
  char unused[4096];  // More than any release has.
};

struct alignas(64) amd_signal_t {
  int64_t kind;
  int64_t value;
  uint64_t unused[2];
  uint64_t start_ts;
  uint64_t end_ts;
};

}  // namespace nullgpu
