// The same kernel for AMD and NVIDIA: values[i] = values[i] * factor + i, for i below count.
#pragma once

#include "runtime/probe/protocol.h"

namespace rockpack::probe {
constexpr unsigned block_size = 64;

// OpenCL C with compiler builtins only: it needs no header and no device library, and any target will do.
constexpr const char* amd_kernel_source = R"(
__kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void rockpack_probe(__global unsigned* values, unsigned count, unsigned factor) {
  unsigned i = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
  if (i < count) values[i] = values[i] * factor + i;
}
)";

// The version for hiprtc. It calls sqrtf so that the device library is needed, which hiprtc has with or
// without HIP's headers. The rounded root of i * i is exactly i.
constexpr const char* hip_kernel_source = R"(
extern "C" __global__ void rockpack_probe(unsigned* values, unsigned count, unsigned factor) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = values[i] * factor + (unsigned)(sqrtf((float)(i * i)) + 0.5f);
}
)";

// The driver compiles PTX for any later GPU.
constexpr const char* nvidia_kernel_source = R"(
.version 6.0
.target sm_50
.address_size 64

.visible .entry rockpack_probe(.param .u64 values, .param .u32 count, .param .u32 factor) {
  .reg .pred %outside;
  .reg .u32 %block, %thread, %i, %count, %factor, %value;
  .reg .u64 %at;
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %i, %block, 64, %thread;
  ld.param.u32 %count, [count];
  setp.ge.u32 %outside, %i, %count;
  @%outside ret;
  ld.param.u64 %at, [values];
  cvta.to.global.u64 %at, %at;
  mad.wide.u32 %at, %i, 4, %at;
  ld.global.u32 %value, [%at];
  ld.param.u32 %factor, [factor];
  mad.lo.u32 %value, %value, %factor, %i;
  st.global.u32 [%at], %value;
  ret;
}
)";

}  // namespace rockpack::probe
