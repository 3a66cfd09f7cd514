// Hands a kernel to HIP in every way, on each device, and prints "DEVICE WAY ERROR" for each. It does it all
// three times, since HIP remembers what it has tried to load.
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

#include <cstdio>
#include <functional>
#include <vector>

__global__ void fill(float* x) { x[threadIdx.x] = 1; }

namespace {

hipError_t captured(const std::function<hipError_t(hipStream_t)>& launch) {
  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  (void)hipStreamCreate(&stream);
  (void)hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal);
  const hipError_t error = launch(stream);
  (void)hipStreamEndCapture(stream, &graph);
  return error;
}

void try_ways(int device) {
  float* x = nullptr;
  (void)hipMalloc(&x, sizeof(float));
  void* arguments[] = {static_cast<void*>(&x)};
  void* kernel = reinterpret_cast<void*>(fill);
  const auto chevrons = [&](hipStream_t stream) {
    fill<<<1, 1, 0, stream>>>(x);
    return hipGetLastError();
  };
  hipKernelNodeParams node{};
  node.func = kernel;
  node.gridDim = node.blockDim = dim3(1);
  node.kernelParams = arguments;
  hipGraph_t graph = nullptr;
  hipGraphNode_t added = nullptr;
  (void)hipGraphCreate(&graph, 0);
  hipFuncAttributes attributes{};
  int number = 0;

  const std::vector<std::pair<const char*, std::function<hipError_t()>>> ways = {
      {"chevrons", [&] { return chevrons(nullptr); }},
      {"capture", [&] { return captured(chevrons); }},
      {"graph", [&] { return hipGraphAddKernelNode(&added, graph, nullptr, 0, &node); }},
      {"ext", [&] { return hipExtLaunchKernel(kernel, 1, 1, arguments, 0, nullptr, nullptr, nullptr, 0); }},
      {"cooperative", [&] { return hipLaunchCooperativeKernel(kernel, 1, 1, arguments, 0, nullptr); }},
      {"attributes", [&] { return hipFuncGetAttributes(&attributes, kernel); }},
      {"occupancy", [&] { return hipOccupancyMaxActiveBlocksPerMultiprocessor(&number, kernel, 1, 0); }},
#if HIP_VERSION_MAJOR >= 7
      {"own-stream", [&] { return hipLaunchKernel_spt(kernel, 1, 1, arguments, 0, nullptr); }},
      {"set-attribute",
       [&] { return hipFuncSetAttribute(kernel, hipFuncAttributeMaxDynamicSharedMemorySize, 8); }},
      {"settings",
       [&] {
         const hipLaunchConfig_t settings{.gridDim = 1, .blockDim = 1};
         return hipLaunchKernelExC(&settings, kernel, arguments);
       }},
#endif
  };
  for (const auto& [name, way] : ways) {
    std::printf("%d %s ", device, name);
    std::fflush(stdout);
    std::printf("%d\n", way());
    (void)hipGetLastError();
  }
  (void)hipDeviceSynchronize();
}

}  // namespace

int main() {
  int count = 0;
  if (hipGetDeviceCount(&count) != hipSuccess) return 1;
  for (int round = 0; round < 3; ++round) {
    for (int device = 0; device < count; ++device) {
      (void)hipSetDevice(device);
      try_ways(device);
    }
  }
}
