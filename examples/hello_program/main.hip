// A program with one kernel.
#include <hip/hip_runtime.h>

#include <cstdio>

namespace {

__global__ void fill(int* value) { *value = 42; }

}  // namespace

int main() {
  int* value = nullptr;
  hipError_t error = hipMalloc(&value, sizeof *value);
  if (error == hipSuccess) {
    fill<<<1, 1>>>(value);
    error = hipGetLastError();
  }
  if (error == hipSuccess) error = hipDeviceSynchronize();
  if (error != hipSuccess) {
    std::fprintf(stderr, "hello: %s\n", hipGetErrorName(error));
    return 1;
  }
  std::puts("launched a kernel");
}
