// HIP 7 takes a kernel that it has no code for to be a hipFunction_t, and crashes. It does refuse a null one.
#define _GNU_SOURCE
#include "launches.h"

#include <stddef.h>

#include "lookup.h"
#include "package.h"

typedef struct {
  uint32_t x, y, z;
} Dim3;

// A mark for the hash of each kernel that HIP was not given, so that the others' launches need not ask it.
static _Atomic bool marks[1 << 18];

static _Atomic bool* mark_of(const void* kernel) {
  return &marks[(uint64_t)(uintptr_t)kernel * 0x9e3779b97f4a7c15 >> 46];
}

void note_withheld_kernel(const void* kernel) { *mark_of(kernel) = true; }

static int holds_kernel(struct dl_phdr_info* library, size_t size, void* kernel) {
  (void)size;
  return holds_address(library, kernel);
}

// A real hipFunction_t lies in no library. Every HIP that crashes has the function that is asked here.
static const void* unless_codeless(const void* kernel) {
  const bool is_in_doubt = some_gpu_is_unserved() || *mark_of(kernel);
  if (!is_in_doubt || !dl_iterate_phdr(holds_kernel, (void*)kernel)) return kernel;
  int (*find)(void**, const void*) = look_up("hipGetFuncBySymbol");
  void* function = NULL;
  return !find || (find(&function, kernel) == 0 && function) ? kernel : NULL;
}

EXPORTED int rockpack1_launch_kernel(const void* kernel, Dim3 grid, Dim3 block, void** arguments,
                                     size_t shared, void* stream) {
  HIP_FUNCTION(rockpack1_launch_kernel, "hipLaunchKernel");
  return hip(unless_codeless(kernel), grid, block, arguments, shared, stream);
}

EXPORTED int rockpack1_launch_kernel_spt(const void* kernel, Dim3 grid, Dim3 block, void** arguments,
                                         size_t shared, void* stream) {
  HIP_FUNCTION(rockpack1_launch_kernel_spt, "hipLaunchKernel_spt");
  return hip(unless_codeless(kernel), grid, block, arguments, shared, stream);
}

EXPORTED int rockpack1_ext_launch_kernel(const void* kernel, Dim3 grid, Dim3 block, void** arguments,
                                         size_t shared, void* stream, void* start, void* stop, int flags) {
  HIP_FUNCTION(rockpack1_ext_launch_kernel, "hipExtLaunchKernel");
  return hip(unless_codeless(kernel), grid, block, arguments, shared, stream, start, stop, flags);
}
