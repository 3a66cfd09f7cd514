// The functions that the probe calls in ROCm's libraries, done on the CPU: the stand-in GPU's memory is the
// host's. MOCK_FAULT names a way to go wrong, and MOCK_READS a file that the work needs.
#include <unistd.h>

#include <array>
#include <bit>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numbers>
#include <random>
#include <string_view>
#include <vector>

// These come from a file that hipcc compiles.
extern "C" int launch_a_kernel();
extern "C" int ask_for_too_much();

namespace {

using Complex = std::complex<float>;

bool has_fault(std::string_view name) {
  const char* fault = std::getenv("MOCK_FAULT");
  return fault != nullptr && fault == name;
}

// `last` is the last value of the result. Returns a status.
template <class Work, class Value>
int perform(Value* last, const Work& work) {
  if (has_fault("aborts")) {
    std::fputs("no kernel file\n", stderr);
    std::abort();
  }
  if (has_fault("hangs")) sleep(600);
  if (has_fault("asks for too much")) return ask_for_too_much();
  if (const char* file = std::getenv("MOCK_READS"); file != nullptr && std::fopen(file, "r") == nullptr)
    return 1;
  if (has_fault("launches nothing")) return 0;
  if (!has_fault("writes nothing")) work();
  if (has_fault("off by one")) *last += 1;
  return launch_a_kernel();
}

struct BrainFloat {
  explicit BrainFloat(float value) : bits(std::bit_cast<uint32_t>(value) >> 16) {}
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
  uint16_t bits;
};

struct Matrix {
  const void* values;
  int operation;  // 111 as it is, 112 transposed, 113 also conjugated.
};

// With the rows of the operand after its operation, or with its columns, one after another.
template <class T, class Sum>
std::vector<Sum> gather(Matrix matrix, size_t side, bool by_rows) {
  if (has_fault("ignores transposes")) matrix.operation = 111;
  const bool crosses = by_rows == (matrix.operation == 111);
  std::vector<Sum> values(side * side);
  for (size_t at = 0; at < values.size(); ++at) {
    values[at] = Sum(static_cast<const T*>(matrix.values)[crosses ? at % side * side + at / side : at]);
    if constexpr (std::is_same_v<Sum, Complex>)
      if (matrix.operation == 113) values[at] = std::conj(values[at]);
  }
  return values;
}

template <class In, class Sum = float, class Out = In>
int multiply(Matrix a, Matrix b, void* result, size_t side) {
  float extra = has_fault("off by one") ? 1 : 0;
  return perform(&extra, [&] {
    const std::vector<Sum> rows = gather<In, Sum>(a, side, true);
    const std::vector<Sum> columns = gather<In, Sum>(b, side, false);
    for (size_t at = 0; at < side * side; ++at) {
      Sum sum = at + 1 == side * side ? extra : 0;
      for (size_t k = 0; k < side; ++k) sum += rows[at % side * side + k] * columns[at / side * side + k];
      static_cast<Out*>(result)[at] = Out(sum);
    }
  });
}

// rocBLAS numbers its types from 150, and hipBLASLt from 0.
int multiply_as(int type, Matrix a, Matrix b, void* result, size_t side) {
  if (type == 151 || type == 0) return multiply<float>(a, b, result, side);
  if (type == 150 || type == 2) return multiply<_Float16>(a, b, result, side);
  if (type == 168 || type == 14) return multiply<BrainFloat>(a, b, result, side);
  if (type == 160 || type == 3) return multiply<int8_t, float, int32_t>(a, b, result, side);
  if (type == 152) return multiply<double>(a, b, result, side);
  if (type == 154) return multiply<Complex, Complex>(a, b, result, side);
  return multiply<std::complex<double>, Complex>(a, b, result, side);
}

// Every handle is a few numbers.
using Handle = std::array<int64_t, 4>*;

int create(Handle* handle, std::array<int64_t, 4> numbers = {}) {
  *handle = new std::array(numbers);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the libraries fix these names.
extern "C" {

int rocblas_create_handle(Handle* handle) { return create(handle); }
int rocblas_gemm_ex(Handle, int a_operation, int b_operation, int side, int, int, const void*, const void* a,
                    int type, int, const void* b, int, int, const void*, const void*, int, int,
                    void* result) {
  return multiply_as(type, {a, a_operation}, {b, b_operation}, result, side);
}

int hipblasLtCreate(Handle* handle) { return create(handle); }
int hipblasLtMatrixLayoutCreate(Handle* layout, int type, int64_t rows) {
  return create(layout, {type, rows});
}
int hipblasLtMatmulDescCreate(Handle* description) { return create(description); }
int hipblasLtMatmulDescSetAttribute(Handle description, int attribute, const int* value) {
  description->at(attribute) = *value;
  return 0;
}
int hipblasLtMatmulPreferenceCreate(Handle* preference) { return create(preference); }
int hipblasLtMatmulPreferenceSetAttribute() { return 0; }
int hipblasLtMatmulAlgoGetHeuristic(Handle, Handle, Handle input, Handle, Handle, Handle, Handle, int, void*,
                                    int* found) {
  // As on many GPUs, there are no kernels for f32.
  *found = input->at(0) == 0 || has_fault("has no kernels") ? 0 : 1;
  return 0;
}
int hipblasLtMatmul(Handle, Handle description, const void*, const void* a, Handle input, const void* b,
                    Handle, const void*, const void*, Handle, void* result) {
  return multiply_as(input->at(0), {a, static_cast<int>(description->at(0))},
                     {b, static_cast<int>(description->at(1))}, result, input->at(1));
}

int rocfft_setup() { return 0; }
int rocfft_plan_create(Handle* plan, int, int, int, size_t, const int64_t* length) {
  return create(plan, {*length});
}
int rocfft_execute(Handle plan, Complex** data) {
  const int64_t length = plan->at(0);
  return perform(*data + length - 1, [&] {
    const std::vector<Complex> input(*data, *data + length);
    for (int64_t k = 0; k < length; ++k) {
      (*data)[k] = 0;
      for (int64_t n = 0; n < length; ++n)
        (*data)[k] += input[n] * std::polar(1.0F, -2 * std::numbers::pi_v<float> * (k * n % length) / length);
    }
  });
}

int miopenCreate(Handle* handle) { return create(handle); }
int miopenCreateTensorDescriptor(Handle* tensor) { return create(tensor); }
int miopenSet4dTensorDescriptor(Handle tensor, int, int count, int channels, int height, int width) {
  *tensor = {count, channels, height, width};
  return 0;
}
int miopenCreateConvolutionDescriptor(Handle* convolution) { return create(convolution); }
int miopenInitConvolutionDescriptor(Handle convolution, int, int padding) {
  *convolution = {padding};
  return 0;
}
int miopenFindConvolutionForwardAlgorithm() { return 0; }
int miopenConvolutionForward(Handle, const void*, Handle image_shape, const float* image, Handle filter_shape,
                             const float* filters, Handle convolution, int, const void*, Handle,
                             float* result) {
  const int64_t count = filter_shape->at(0);
  const int64_t channels = filter_shape->at(1);
  const int64_t size = filter_shape->at(2);
  const int64_t side = image_shape->at(2);
  const int64_t padding = convolution->at(0);
  const auto pixel = [&](int64_t channel, int64_t y, int64_t x) {
    return y < 0 || y >= side || x < 0 || x >= side ? 0 : image[(channel * side + y) * side + x];
  };
  return perform(result + count * side * side - 1, [&] {
    for (int64_t at = 0; at < count * side * side; ++at) {
      const float* weight = filters + at / (side * side) * channels * size * size;
      result[at] = 0;
      for (int64_t channel = 0; channel < channels; ++channel)
        for (int64_t y = -padding; y < size - padding; ++y)
          for (int64_t x = -padding; x < size - padding; ++x)
            result[at] += *weight++ * pixel(channel, at / side % side + y, at % side + x);
    }
  });
}

int rocrand_create_generator(Handle* generator) { return create(generator); }
int rocrand_set_seed(Handle generator, int64_t seed) {
  *generator = {seed};
  return 0;
}
int rocrand_generate(Handle generator, uint32_t* numbers, size_t count) {
  // A random number that is off by one is as good as any, so here that fault ignores the seed.
  std::mt19937 source(has_fault("off by one") ? 0 : generator->at(0));
  return perform(numbers, [&] {
    for (size_t i = 0; i < count; ++i) numbers[i] = source();
  });
}

int rocsparse_create_handle(Handle* handle) { return create(handle); }
int rocsparse_create_mat_descr(Handle* description) { return create(description); }
int rocsparse_scsrmv(Handle, int, int rows, int, int, const float*, Handle, const float* values,
                     const int* starts, const int* columns, Handle, const float* vector, const float*,
                     float* result) {
  return perform(result + rows - 1, [&] {
    for (int row = 0; row < rows; ++row) {
      result[row] = 0;
      for (int at = starts[row]; at < starts[row + 1]; ++at) result[row] += values[at] * vector[columns[at]];
    }
  });
}

int rocsolver_spotrf(Handle, int, int size, float* matrix) {
  const auto at = [&](ptrdiff_t row, ptrdiff_t column) -> float& { return matrix[row + column * size]; };
  return perform(&at(size - 1, size - 1), [&] {
    for (int column = 0; column < size; ++column) {
      for (int row = column; row < size; ++row) {
        for (int k = 0; k < column; ++k) at(row, column) -= at(row, k) * at(column, k);
        at(row, column) = row == column ? std::sqrt(at(row, column)) : at(row, column) / at(column, column);
      }
    }
  });
}

int ncclCommInitAll(Handle* communicator) { return create(communicator); }
int ncclAllReduce(const float* values, float* result, size_t count) {
  return perform(result + count - 1, [&] { std::memcpy(result, values, count * sizeof(float)); });
}
}
// NOLINTEND(readability-identifier-naming)
