// Turns the launch of a kernel that has no code into an error, where HIP would crash.
//
// HIP normally returns an error for a kernel whose code it cannot load. Two of its routines do not: the one
// behind HIP 7's launches, and the one that makes HIP 5.2's graph nodes. They assume that such a kernel is a
// hipFunction_t, and crash. So split libraries call the wrappers below instead of the functions that lead
// there. A launch of a marked kernel costs one hipGetDevice, and any other only a look into a table.
#define _GNU_SOURCE
#include "launches.h"

#include <stddef.h>

#include "lookup.h"
#include "package.h"

typedef struct {
  uint32_t x, y, z;
} Dim3;

// A table that is indexed by the hash of a kernel's address. A slot is 0 if no kernel with that hash is
// marked, and `never_found` once one is. After HIP has found a kernel's code, the slot holds the kernel's
// address in its low 48 bits, and above those a bit for each device on which it was found. A collision only
// costs another check.
static _Atomic uint64_t slots[1 << 16];
enum { never_found = 1, address_bits = 48 };

static _Atomic uint64_t* slot_of(const void* kernel) {
  return &slots[(uint64_t)(uintptr_t)kernel * 0x9e3779b97f4a7c15 >> 48];
}

void doubt_kernel(const void* kernel) { *slot_of(kernel) = never_found; }

static int holds_kernel(struct dl_phdr_info* library, size_t size, void* kernel) {
  (void)size;
  return holds_address(library, kernel);
}

static int get_device(int* device) {
  HIP_FUNCTION(get_device, "hipGetDevice");
  return hip(device);
}

static int device_of(void* stream) {
  HIP_FUNCTION(device_of, "hipGetStreamDeviceId");
  return hip(stream);
}

static int get_attributes(uint64_t attributes[32], const void* kernel) {
  HIP_FUNCTION(get_attributes, "hipFuncGetAttributes");
  return hip(attributes, kernel);
}

static bool lacks_code(const void* kernel, void* stream) {
  _Atomic uint64_t* slot = slot_of(kernel);
  const uint64_t known = *slot;
  int device = 0;
  if (known == 0 || get_device(&device) != 0) return false;
  const uint64_t address = (uintptr_t)kernel;
  const uint64_t bit = device < 64 - address_bits ? (uint64_t)1 << (address_bits + device) : 0;
  const bool is_same = (known & (((uint64_t)1 << address_bits) - 1)) == address;
  if (is_same && (known & bit)) return false;
  // HIP can be asked only about the current device. A stream of another device is let through, since HIP 7
  // refuses it before it would crash.
  if (stream && device_of(stream) != device) return false;
  // A caller may pass a real hipFunction_t, which must not be checked. Unlike a kernel's address, it lies in
  // no library.
  uint64_t attributes[32];
  if (dl_iterate_phdr(holds_kernel, (void*)kernel) && get_attributes(attributes, kernel) != 0) {
    tell_of_unserved_gpus();
    return true;
  }
  *slot = (is_same ? known : address) | bit;
  return false;
}

// Replaces a kernel that has no code with null. HIP then returns the error itself, and keeps it for
// hipGetLastError.
static const void* checked(const void* kernel, void* stream) {
  return lacks_code(kernel, stream) ? NULL : kernel;
}

EXPORTED int rockpack2_launch_kernel(const void* kernel, Dim3 grid, Dim3 block, void** arguments,
                                     size_t shared, void* stream) {
  HIP_FUNCTION(rockpack2_launch_kernel, "hipLaunchKernel");
  return hip(checked(kernel, stream), grid, block, arguments, shared, stream);
}

EXPORTED int rockpack2_launch_kernel_spt(const void* kernel, Dim3 grid, Dim3 block, void** arguments,
                                         size_t shared, void* stream) {
  HIP_FUNCTION(rockpack2_launch_kernel_spt, "hipLaunchKernel_spt");
  return hip(checked(kernel, stream), grid, block, arguments, shared, stream);
}

EXPORTED int rockpack2_ext_launch_kernel(const void* kernel, Dim3 grid, Dim3 block, void** arguments,
                                         size_t shared, void* stream, void* start, void* stop, int flags) {
  HIP_FUNCTION(rockpack2_ext_launch_kernel, "hipExtLaunchKernel");
  return hip(checked(kernel, stream), grid, block, arguments, shared, stream, start, stop, flags);
}

EXPORTED int rockpack2_launch_kernel_ex(const void* settings, const void* kernel, void** arguments) {
  HIP_FUNCTION(rockpack2_launch_kernel_ex, "hipLaunchKernelExC");
  return hip(settings, checked(kernel, NULL), arguments);
}

// The start of a hipKernelNodeParams.
typedef struct {
  Dim3 block;
  void** extra;
  const void* kernel;
} Node;

enum { invalid_device_function = 98 };

static bool node_lacks_code(const Node* node) { return node && lacks_code(node->kernel, NULL); }

EXPORTED int rockpack2_add_kernel_node(void** added, void* graph, void** after, size_t count,
                                       const Node* node) {
  HIP_FUNCTION(rockpack2_add_kernel_node, "hipGraphAddKernelNode");
  return node_lacks_code(node) ? invalid_device_function : hip(added, graph, after, count, node);
}

EXPORTED int rockpack2_set_kernel_node(void* changed, const Node* node) {
  HIP_FUNCTION(rockpack2_set_kernel_node, "hipGraphKernelNodeSetParams");
  return node_lacks_code(node) ? invalid_device_function : hip(changed, node);
}

EXPORTED int rockpack2_set_running_kernel_node(void* graph, void* changed, const Node* node) {
  HIP_FUNCTION(rockpack2_set_running_kernel_node, "hipGraphExecKernelNodeSetParams");
  return node_lacks_code(node) ? invalid_device_function : hip(graph, changed, node);
}
