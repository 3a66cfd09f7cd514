// Stands in for libtorch_hip.so. It has kernels of its own, and reaches ROCm's libraries through the portable
// wrappers, as PyTorch does. operate(name) throws if any step fails.
#include <hipblas/hipblas.h>
#include <hipfft/hipfft.h>
#include <hiprand/hiprand.h>
#include <hipsolver/hipsolver.h>
#include <hipsparse/hipsparse.h>
#include <rccl/rccl.h>

#define WITHOUT_PYTHON
#include "calls.hip"

namespace at::native {

template <int Addend>
__global__ void elementwise(float* values) {
  values[threadIdx.x] += Addend;
}

}  // namespace at::native

namespace {

template <int Addend>
void add() {
  at::native::elementwise<Addend><<<1, 64>>>(buffer());
  MUST(hipGetLastError());
}

void batched_product() {
  hipblasHandle_t handle = nullptr;
  constexpr int stride = side * side;
  MUST(hipblasCreate(&handle));
  MUST(hipblasSgemmStridedBatched(handle, HIPBLAS_OP_T, HIPBLAS_OP_N, side, side, side, &one, buffer(), side,
                                  stride, buffer(), side, stride, &zero, buffer(), side, stride, 4));
}

void real_transform() {
  hipfftHandle plan = nullptr;
  MUST(hipfftPlan2d(&plan, 48, 80, HIPFFT_R2C));
  MUST(hipfftExecR2C(plan, buffer(), reinterpret_cast<hipfftComplex*>(buffer())));
}

void factorize() {
  hipsolverHandle_t handle = nullptr;
  MUST(hipsolverDnCreate(&handle));
  MUST(hipsolverDnSgetrf(handle, 16, 16, buffer(), 16, buffer(), reinterpret_cast<int*>(buffer()),
                         reinterpret_cast<int*>(buffer())));
}

void draw() {
  hiprandGenerator_t generator = nullptr;
  MUST(hiprandCreateGenerator(&generator, HIPRAND_RNG_PSEUDO_PHILOX4_32_10));
  MUST(hiprandGenerateNormal(generator, buffer(), side, 0, 1));
}

void number_rows() {
  hipsparseHandle_t handle = nullptr;
  MUST(hipsparseCreate(&handle));
  MUST(hipsparseCreateIdentityPermutation(handle, side, reinterpret_cast<int*>(buffer())));
}

void normalize() {
  miopenHandle_t handle = nullptr;
  MUST(miopenCreate(&handle));
  miopenTensorDescriptor_t images = tensor(4, 16);
  float scale = 1;
  float shift = 0;
  MUST(miopenBatchNormalizationForwardInference(handle, miopenBNSpatial, &scale, &shift, images, buffer(),
                                                images, buffer(), tensor(1, 1), buffer(), buffer(), buffer(),
                                                buffer(), 1e-5));
}

void ask_rccl() {
  int version = 0;
  MUST(ncclGetVersion(&version));
}

}  // namespace

void operate(const std::string& name) {
  const std::map<std::string, void (*)()> operators = {
      {"add1", add<1>},         {"add2", add<2>},          {"add3", add<3>},   {"add4", add<4>},
      {"bmm", batched_product}, {"rfft", real_transform},  {"lu", factorize},  {"randn", draw},
      {"sparse", number_rows},  {"batch_norm", normalize}, {"nccl", ask_rccl},
  };
  if (operators.count(name) == 0) return make_call(name);
  operators.at(name)();
  MUST(hipDeviceSynchronize());
}
