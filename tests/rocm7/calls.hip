// A Python module that makes one real call into each ROCm library. probe(name) raises if any step fails.
#ifndef WITHOUT_PYTHON
#include <Python.h>
#endif
#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>
#include <hipblaslt/hipblaslt.h>
#include <miopen/miopen.h>
#include <rocblas/rocblas.h>
#include <rocfft/rocfft.h>
#include <rocsolver/rocsolver.h>

#include <map>
#include <stdexcept>
#include <string>

#define MUST(call) must(static_cast<int>(call), #call)

namespace {

constexpr size_t buffer_size = size_t{16} << 20;
constexpr int side = 256;
constexpr float one = 1;
constexpr float zero = 0;

void must(int status, const std::string& call) {
  if (status != 0) throw std::runtime_error(call + " gave " + std::to_string(status));
}

float* buffer() {
  float* memory = nullptr;
  MUST(hipMalloc(&memory, buffer_size));
  return memory;
}

__global__ void negate(float* values) { values[threadIdx.x] = -values[threadIdx.x]; }

void own_kernel() {
  negate<<<1, 32>>>(buffer());
  MUST(hipGetLastError());
}

rocblas_handle rocblas() {
  rocblas_handle handle = nullptr;
  MUST(rocblas_create_handle(&handle));
  return handle;
}

void product() {
  const rocblas_operation plain = rocblas_operation_none;
  MUST(rocblas_sgemm(rocblas(), plain, plain, side, side, side, &one, buffer(), side, buffer(), side, &zero,
                     buffer(), side));
}

void cholesky() {
  MUST(rocsolver_spotrf(rocblas(), rocblas_fill_upper, side, buffer(), side,
                        reinterpret_cast<int*>(buffer())));
}

void half_product() {
  hipblasLtHandle_t handle = nullptr;
  hipblasLtMatrixLayout_t square = nullptr;
  hipblasLtMatmulDesc_t operation = nullptr;
  hipblasLtMatmulPreference_t preference = nullptr;
  MUST(hipblasLtCreate(&handle));
  MUST(hipblasLtMatrixLayoutCreate(&square, HIP_R_16F, side, side, side));
  MUST(hipblasLtMatmulDescCreate(&operation, HIPBLAS_COMPUTE_32F, HIP_R_32F));
  MUST(hipblasLtMatmulPreferenceCreate(&preference));
  MUST(hipblasLtMatmulPreferenceSetAttribute(preference, HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                             &buffer_size, sizeof buffer_size));
  hipblasLtMatmulHeuristicResult_t best{};
  int found = 0;
  MUST(hipblasLtMatmulAlgoGetHeuristic(handle, operation, square, square, square, square, preference, 1,
                                       &best, &found));
  MUST(found == 0);
  float* result = buffer();
  MUST(hipblasLtMatmul(handle, operation, &one, buffer(), square, buffer(), square, &zero, result, square,
                       result, square, &best.algo, buffer(), buffer_size, nullptr));
}

void transform() {
  const size_t length = 1000;
  rocfft_plan plan = nullptr;
  void* data = buffer();
  MUST(rocfft_setup());
  MUST(rocfft_plan_create(&plan, rocfft_placement_inplace, rocfft_transform_type_complex_forward,
                          rocfft_precision_single, 1, &length, 1, nullptr));
  MUST(rocfft_execute(plan, &data, nullptr, nullptr));
}

miopenTensorDescriptor_t tensor(int count, int size) {
  miopenTensorDescriptor_t descriptor = nullptr;
  MUST(miopenCreateTensorDescriptor(&descriptor));
  MUST(miopenSet4dTensorDescriptor(descriptor, miopenFloat, count, 4, size, size));
  return descriptor;
}

void convolve() {
  miopenHandle_t handle = nullptr;
  miopenConvolutionDescriptor_t convolution = nullptr;
  MUST(miopenCreate(&handle));
  MUST(miopenCreateConvolutionDescriptor(&convolution));
  MUST(miopenInitConvolutionDescriptor(convolution, miopenConvolution, 1, 1, 1, 1, 1, 1));
  miopenTensorDescriptor_t image = tensor(1, 16);
  miopenTensorDescriptor_t filters = tensor(4, 3);
  miopenConvAlgoPerf_t best{};
  int found = 0;
  MUST(miopenFindConvolutionForwardAlgorithm(handle, image, buffer(), filters, buffer(), convolution, image,
                                             buffer(), 1, &found, &best, buffer(), buffer_size, false));
  MUST(miopenConvolutionForward(handle, &one, image, buffer(), filters, buffer(), convolution, best.fwd_algo,
                                &zero, image, buffer(), buffer(), buffer_size));
}

void seed_dropout() {
  miopenHandle_t handle = nullptr;
  miopenDropoutDescriptor_t dropout = nullptr;
  size_t size = 0;
  MUST(miopenCreate(&handle));
  MUST(miopenCreateDropoutDescriptor(&dropout));
  MUST(miopenDropoutGetStatesSize(handle, &size));
  MUST(size > buffer_size);
  MUST(miopenSetDropoutDescriptor(dropout, handle, 0.1F, buffer(), size, 0, false, false,
                                  MIOPEN_RNG_PSEUDO_XORWOW));
}

void compile_and_launch(const std::string& preamble) {
  const std::string source = preamble + R"(extern "C" __global__ void wave(float* x) { *x = cosf(*x); })";
  hiprtcProgram program = nullptr;
  MUST(hiprtcCreateProgram(&program, source.c_str(), "wave.hip", 0, nullptr, nullptr));
  const int status = hiprtcCompileProgram(program, 0, nullptr);
  size_t size = 0;
  MUST(status != 0 ? hiprtcGetProgramLogSize(program, &size) : hiprtcGetCodeSize(program, &size));
  std::string output(size, '\0');
  MUST(status != 0 ? hiprtcGetProgramLog(program, output.data()) : hiprtcGetCode(program, output.data()));
  must(status, output.c_str());

  hipModule_t module = nullptr;
  hipFunction_t function = nullptr;
  float* argument = buffer();
  void* arguments[] = {static_cast<void*>(&argument)};
  MUST(hipModuleLoadData(&module, output.data()));
  MUST(hipModuleGetFunction(&function, module, "wave"));
  MUST(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
}

void make_call(const std::string& name) {
  const std::map<std::string, void (*)()> calls = {
      {"kernel", own_kernel},
      {"blas", product},
      {"solver", cholesky},
      {"lt", half_product},
      {"fft", transform},
      {"conv", convolve},
      {"dropout", seed_dropout},
      {"rtc0", [] { compile_and_launch(""); }},
      {"rtc", [] { compile_and_launch("#include <hip/hip_runtime.h>\n"); }},
      {"rtc_c",
       [] { compile_and_launch("#include <stddef.h>\n#include <stdint.h>\nuint_least8_t f(ptrdiff_t);\n"); }},
  };
  calls.at(name)();
  MUST(hipDeviceSynchronize());
}

}  // namespace

#ifndef WITHOUT_PYTHON
namespace {

PyObject* call(PyObject*, PyObject* arguments) try {
  const char* name = nullptr;
  if (!PyArg_ParseTuple(arguments, "s", &name)) return nullptr;
  make_call(name);
  Py_RETURN_NONE;
} catch (const std::exception& error) {
  PyErr_SetString(PyExc_RuntimeError, error.what());
  return nullptr;
}

PyMethodDef methods[] = {{"probe", call, METH_VARARGS, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_core", nullptr, -1, methods};

}  // namespace

PyMODINIT_FUNC PyInit__core() { return PyModule_Create(&definition); }
#endif
