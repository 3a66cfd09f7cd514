// One small piece of real work for each ROCm library.
#include <array>
#include <bit>
#include <cstdlib>
#include <map>

#include "runtime/probe/call.h"
#include "runtime/probe/kernels.h"

namespace rockpack::probe {
namespace {

using namespace api;

constexpr float one = 1;
constexpr float zero = 0;

std::vector<float> small_numbers(size_t count, size_t start = 0) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = small_number(start + i);
  return values;
}

// The buffer is filled with a value that no result has, so that a kernel which writes nothing is noticed.
void* new_result(const Call& call, size_t count) { return call.upload(std::vector<float>(count, 1024)); }

void compile_and_run(const Call& call, const std::string& preamble, std::vector<const char*> options = {}) {
  const Library& hiprtc = call.library;
  Handle program = hiprtc.get(hiprtcCreateProgram, (preamble + hip_kernel_source).c_str(), "probe.hip", 0,
                              nullptr, nullptr);
  const bool has_failed =
      hiprtc.call(hiprtcCompileProgram, program, static_cast<int>(options.size()), options.data()) != 0;
  size_t size = 0;
  hiprtc.require(has_failed ? hiprtcGetProgramLogSize : hiprtcGetCodeSize, program, &size);
  std::string output(size, '\0');
  if (size > 0) hiprtc.require(has_failed ? hiprtcGetProgramLog : hiprtcGetCode, program, output.data());
  if (has_failed || size == 0) throw std::runtime_error("it cannot compile a kernel\n" + output);
  call.runtime.run_kernel(output);
}

// The input is 3 at the start and 2 a quarter of the way along, so element k of its transform is 3 + 2
// (-i)^k.
void call_rocfft(const Call& call) {
  call.library.require(rocfft_setup);
  constexpr size_t length = 64;
  call.begin("the transform of length " + std::to_string(length));
  std::vector<float> values(2 * length);
  values[0] = 3;
  values[length / 2] = 2;
  void* data = call.upload(values);
  Handle plan =
      call.library.get(rocfft_plan_create, rocfft_placement_inplace, rocfft_transform_type_complex_forward,
                       rocfft_precision_single, 1, &length, 1, nullptr);
  call.runtime.launch([&] { call.library.require(rocfft_execute, plan, &data, nullptr, nullptr); });
  constexpr std::array<float, 8> period = {5, 0, 3, -2, 1, 0, 3, 2};
  for (size_t i = 0; i < values.size(); ++i) values[i] = period[i % period.size()];
  call.expect(data, values);
}

// Four 3 x 3 filters over an image with four channels, padded so that it keeps its size.
constexpr int channels = 4;
constexpr int image_side = 16;
constexpr int filter_side = 3;
constexpr int pixels = image_side * image_side;
constexpr int taps = filter_side * filter_side;

std::vector<float> convolve(const std::vector<float>& image, const std::vector<float>& filters) {
  std::vector<float> result(image.size());
  for (int at = 0; at < channels * pixels; ++at) {
    for (int weight = 0; weight < channels * taps; ++weight) {
      const int row = at % pixels / image_side + weight % taps / filter_side - 1;
      const int column = at % image_side + weight % filter_side - 1;
      if (row < 0 || row >= image_side || column < 0 || column >= image_side) continue;
      result[at] += image[weight / taps * pixels + row * image_side + column] *
                    filters[at / pixels * channels * taps + weight];
    }
  }
  return result;
}

void call_miopen(const Call& call) {
  const Library& miopen = call.library;
  const auto tensor = [&](int count, int side) {
    Handle descriptor = miopen.get(miopenCreateTensorDescriptor);
    miopen.require(miopenSet4dTensorDescriptor, descriptor, miopenFloat, count, channels, side, side);
    return descriptor;
  };
  Handle handle = miopen.get(miopenCreate);
  Handle convolution = miopen.get(miopenCreateConvolutionDescriptor);
  miopen.require(miopenInitConvolutionDescriptor, convolution, miopenConvolution, 1, 1, 1, 1, 1, 1);
  Handle image_shape = tensor(1, image_side);
  Handle filter_shape = tensor(channels, filter_side);
  const std::vector<float> image = small_numbers(size_t{channels} * pixels);
  const std::vector<float> filters = small_numbers(size_t{channels} * channels * taps, image.size());
  const void* input = call.upload(image);
  const void* weights = call.upload(filters);
  constexpr size_t workspace_size = size_t{16} << 20;
  void* workspace = call.allocate(workspace_size);

  call.begin("the search for a convolution");
  // Far larger than a miopenConvAlgoPerf_t, which begins with the algorithm.
  alignas(8) std::array<int, 64> best{};
  int found = 0;
  miopen.require(miopenFindConvolutionForwardAlgorithm, handle, image_shape, input, filter_shape, weights,
                 convolution, image_shape, new_result(call, image.size()), 1, &found, best.data(), workspace,
                 workspace_size, false);
  call.begin("the convolution");
  void* output = new_result(call, image.size());
  call.runtime.launch([&] {
    miopen.require(miopenConvolutionForward, handle, &one, image_shape, input, filter_shape, weights,
                   convolution, best[0], &zero, image_shape, output, workspace, workspace_size);
  });
  call.expect(output, convolve(image, filters));
}

// The order of the numbers differs between releases and GPUs. So they only have to be balanced, and to follow
// from the seed.
void call_rocrand(const Call& call) {
  constexpr size_t count = 4096;
  const auto generate = [&](unsigned long long seed) {
    void* output = call.upload(std::vector<uint32_t>(count));
    Handle generator = call.library.get(rocrand_create_generator, ROCRAND_RNG_PSEUDO_PHILOX4_32_10);
    call.library.require(rocrand_set_seed, generator, seed);
    call.runtime.launch([&] { call.library.require(rocrand_generate, generator, output, count); });
    return call.download<uint32_t>(output, count);
  };
  const std::vector<uint32_t> numbers = generate(1);
  if (!call.runtime.computes()) return;
  size_t set_bits = 0;
  for (const uint32_t number : numbers) set_bits += std::popcount(number);
  // That is 22 standard deviations on either side.
  if (set_bits < 15 * count || set_bits > 17 * count) throw std::runtime_error("its numbers are not random");
  if (generate(1) != numbers || generate(2) == numbers)
    throw std::runtime_error("its numbers do not follow from the seed");
}

// Row i has i % 5 + 1 entries.
void call_rocsparse(const Call& call) {
  constexpr int size = 500;
  const std::vector<float> vector = small_numbers(size);
  std::vector<int> starts = {0};
  std::vector<int> columns;
  std::vector<float> values;
  std::vector<float> expected(size);
  for (int row = 0; row < size; ++row) {
    for (int entry = 0; entry <= row % 5; ++entry) {
      columns.push_back(entry * 100 + row % 97);
      values.push_back(static_cast<float>(entry + 1));
      expected[row] += values.back() * vector[columns.back()];
    }
    starts.push_back(static_cast<int>(columns.size()));
  }
  void* result = new_result(call, size);
  Handle handle = call.library.get(rocsparse_create_handle);
  Handle matrix = call.library.get(rocsparse_create_mat_descr);
  call.runtime.launch([&] {
    call.library.require(rocsparse_scsrmv, handle, rocsparse_operation_none, size, size, starts.back(), &one,
                         matrix, call.upload(values), call.upload(starts), call.upload(columns), nullptr,
                         call.upload(vector), &zero, result);
  });
  call.expect(result, expected);
}

// The Cholesky factor has 2 on its diagonal and 1 below it. The size makes rocSOLVER use rocBLAS's products.
void call_rocsolver(const Call& call) {
  constexpr size_t size = 300;
  std::vector<float> matrix(size * size);
  std::vector<float> factor(size * size);
  for (size_t at = 0; at < matrix.size(); at += size + 1) {
    matrix[at] = at == 0 ? 4 : 5;
    factor[at] = 2;
    if (at + 1 == matrix.size()) break;
    matrix[at + 1] = 2;
    factor[at + 1] = 1;
  }
  void* data = call.upload(matrix);
  Handle handle = call.library.get(rocblas_create_handle);
  call.runtime.launch([&] {
    call.library.require(rocsolver_spotrf, handle, rocblas_fill_lower, size, data, size,
                         call.allocate(sizeof(int)));
  });
  call.expect(data, factor);
}

// Over one rank, a sum is only a copy. An average launches a kernel, and gives the same numbers.
void call_rccl(const Call& call) {
  const std::vector<float> values = small_numbers(1024);
  const int device = 0;
  void* result = new_result(call, values.size());
  Handle communicator = call.library.get(ncclCommInitAll, 1, &device);
  call.runtime.launch([&] {
    call.library.require(ncclAllReduce, call.upload(values), result, values.size(), ncclFloat32, ncclAvg,
                         communicator, nullptr);
  });
  call.expect(result, values);
}

// A package that ships clang's own headers has them searched last, through -idirafter. The system's headers
// would then hide a fault in them, so those are turned off with -nostdinc.
void compile_with_shipped_headers(const Call& call) {
  const char* options = std::getenv("HIPRTC_COMPILE_OPTIONS_APPEND");
  const std::string hips = "#include <hip/hip_runtime.h>\n";
  if (options == nullptr || std::string_view(options).find("-idirafter") == std::string_view::npos)
    return compile_and_run(call, hips);
  compile_and_run(call,
                  hips +
                      "#include <stddef.h>\n#include <stdint.h>\n"
                      "struct Used { uint_least8_t a; ptrdiff_t b; max_align_t c; };\n"
                      "static_assert(offsetof(Used, b) > 0, \"\");\n",
                  {"-nostdinc"});
}

}  // namespace

void make_call(const std::string& name, const Call& call) {
  const std::map<std::string, void (*)(const Call&)> calls = {
      {"hipblaslt", call_hipblaslt},
      {"hiprtc", [](const Call& each) { compile_and_run(each, ""); }},
      {"hiprtc-headers", compile_with_shipped_headers},
      {"miopen", call_miopen},
      {"rccl", call_rccl},
      {"rocblas", call_rocblas},
      {"rocfft", call_rocfft},
      {"rocrand", call_rocrand},
      {"rocsolver", call_rocsolver},
      {"rocsparse", call_rocsparse},
  };
  const auto found = calls.find(name);
  if (found == calls.end())
    throw Unfit("this probe is from another release of rockpack: it has no call " + name);
  found->second(call);
}

}  // namespace rockpack::probe
