// The helpers that each library call works with. A call is one small piece of real work for a ROCm library,
// whose result is compared with the CPU's. The inputs are small whole numbers, so that each result is exactly
// a whole number too, whatever the order of the sums.
#pragma once

#include <functional>

#include "runtime/probe/runtime.h"

namespace rockpack::probe {

struct Call {
  const Runtime& runtime;
  const Library& library;
  // Names the part that begins, so that a crash can be placed.
  std::function<void(const std::string&)> begin;
  // Names a part that the library has no kernels for on this GPU.
  std::function<void(const std::string&)> leave_out;

  // Device memory is never freed, since the process is short.
  void* allocate(size_t size) const { return runtime.library().get(api::hipMalloc, size); }
  template <class T>
  void* upload(const std::vector<T>& values) const {
    void* memory = allocate(values.size() * sizeof(T));
    runtime.library().require(api::hipMemcpy, memory, values.data(), values.size() * sizeof(T),
                              api::hipMemcpyHostToDevice);
    return memory;
  }
  template <class T>
  std::vector<T> download(const void* memory, size_t count) const {
    std::vector<T> values(count);
    runtime.library().require(api::hipMemcpy, values.data(), memory, count * sizeof(T),
                              api::hipMemcpyDeviceToHost);
    return values;
  }
  // Throws unless the device memory has these values. Over the stand-in GPU, which computes nothing, it
  // checks nothing.
  void expect(const void* memory, const std::vector<float>& expected) const;
};

// Returns -1, 0 or 1, in a sequence with no short period.
float small_number(size_t place);
// Throws if the values differ. Transforms and fast convolutions round on the way, so a small error is
// allowed.
void compare(const std::vector<float>& values, const std::vector<float>& expected);

void call_rocblas(const Call& call);
void call_hipblaslt(const Call& call);
// These need no HIP. They throw unless the library or the program lists a GPU.
void list_gpus(const std::string& name, const Library& library);
void run_rocminfo(const std::string& program);
// Throws if the probe has no call of that name.
void make_call(const std::string& name, const Call& call);

}  // namespace rockpack::probe
