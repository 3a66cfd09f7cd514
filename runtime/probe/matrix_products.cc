// The calls for rocBLAS and hipBLASLt. These libraries keep the kernels for each type and each pair of
// transposes in separate files, so every combination is tried.
#include <algorithm>
#include <array>
#include <bit>
#include <complex>
#include <cstring>
#include <numeric>

#include "runtime/probe/call.h"
#include "runtime/probe/file_hooks.h"

namespace rockpack::probe {
namespace {

using namespace api;

// No sum of this many products of -1, 0 and 1 needs more than the 8 bits that bfloat16 has.
constexpr int side = 256;
constexpr size_t count = size_t{side} * side;
constexpr size_t workspace_size = size_t{32} << 20;

enum class Number { f16, bf16, f32, f64, i8, i32 };

struct Type {
  Number number;
  int code;  // The library's constant for the type.
  bool is_complex = false;
};

struct Product {
  const char* name;
  Type input;
  Type output;
  Type scale;
  int compute;
};

size_t size_of(Number number) { return std::array<size_t, 6>{2, 2, 4, 8, 1, 4}[static_cast<size_t>(number)]; }

// Only for whole numbers that the type holds exactly. The machine is little-endian.
uint64_t bits_of(float value, Number number) {
  const auto bits = std::bit_cast<uint32_t>(value);
  switch (number) {
    case Number::f16:
      return value == 0 ? 0 : (bits >> 16 & 0x8000) | (((bits & 0x7fffffff) >> 13) - (112 << 10));
    case Number::bf16:
      return bits >> 16;
    case Number::f32:
      return bits;
    case Number::f64:
      return std::bit_cast<uint64_t>(static_cast<double>(value));
    default:
      return static_cast<int64_t>(value);
  }
}

float value_of(uint64_t bits, Number number) {
  switch (number) {
    case Number::f16:
      return std::bit_cast<float>(static_cast<uint32_t>((bits & 0x8000) << 16 | (bits & 0x7fff) << 13)) *
             0x1p112F;
    case Number::bf16:
      return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case Number::f32:
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case Number::f64:
      return static_cast<float>(std::bit_cast<double>(bits));
    default:
      return static_cast<float>(static_cast<int32_t>(bits));
  }
}

std::vector<char> encode(const std::vector<float>& values, Number number) {
  std::vector<char> bytes(values.size() * size_of(number));
  for (size_t i = 0; i < values.size(); ++i) {
    const uint64_t bits = bits_of(values[i], number);
    std::memcpy(&bytes[i * size_of(number)], &bits, size_of(number));
  }
  return bytes;
}

// The matrices of one product, on the device and here. They are in column order, and a complex number is two
// values.
class Operands {
 public:
  Operands(const Call& call, const Product& product)
      : call_(call), product_(product), parts_(product.input.is_complex ? 2 : 1) {
    for (size_t i = 0; i < count * parts_; ++i) {
      a_values_.push_back(small_number(i));
      b_values_.push_back(small_number(i + 2 * count));
    }
    a = call.upload(encode(a_values_, product.input.number));
    b = call.upload(encode(b_values_, product.input.number));
    one = encode({1, 0}, product.scale.number);
    zero = encode({0, 0}, product.scale.number);
  }

  // The buffer is filled with a value that no product has, so that a kernel which writes nothing is noticed.
  void* new_result() const {
    return call_.upload(encode(std::vector<float>(count * parts_, 1024), product_.output.number));
  }

  void check(const void* result, char a_form, char b_form) const {
    if (!call_.runtime.computes()) return;
    const size_t size = size_of(product_.output.number);
    const std::vector<char> bytes = call_.download<char>(result, count * parts_ * size);
    std::vector<float> values;
    std::vector<float> expected;
    for (size_t i = 0; i < bytes.size(); i += size) {
      uint64_t bits = 0;
      std::memcpy(&bits, &bytes[i], size);
      values.push_back(value_of(bits, product_.output.number));
    }
    std::vector<std::complex<float>> rows;
    std::vector<std::complex<float>> columns;
    for (size_t i = 0; i < count; ++i) {
      rows.push_back(element(a_values_, a_form, i / side, i % side));
      columns.push_back(element(b_values_, b_form, i % side, i / side));
    }
    for (size_t i = 0; i < count; ++i) {
      const std::complex<float>* row = &rows[i % side * side];
      const auto sum = std::inner_product(row, row + side, &columns[i / side * side], std::complex<float>());
      expected.push_back(sum.real());
      if (parts_ == 2) expected.push_back(sum.imag());
    }
    compare(values, expected);
  }

  void* a;
  void* b;
  std::vector<char> one;
  std::vector<char> zero;

 private:
  std::complex<float> element(const std::vector<float>& values, char form, size_t row, size_t column) const {
    const size_t at = (form == 'N' ? row + column * side : column + row * side) * parts_;
    return {values[at], parts_ == 1 ? 0 : form == 'C' ? -values[at + 1] : values[at + 1]};
  }

  const Call& call_;
  const Product& product_;
  size_t parts_;
  std::vector<float> a_values_;
  std::vector<float> b_values_;
};

// The library says that it has no kernel for this product.
struct NoKernel : std::runtime_error {
  NoKernel() : std::runtime_error("it finds no kernel") {}
};

size_t descriptions_opened() {
  return std::ranges::count_if(opened_files(), [](const std::string& path) {
    return (path.ends_with(".dat") || path.ends_with(".dat.zlib")) &&
           path.find("_Contraction_") != std::string::npos;
  });
}

using Multiply = std::function<void(const Product&, const Operands&, char a_form, char b_form, void* result)>;

// Not every GPU has kernels for every product, so one that the library says it lacks is only noted. That is a
// failure in two cases. The first product is one that every GPU has. And if the library opened a file that
// describes kernels for this product and still found none, that file is damaged or is the wrong one.
void try_products(const Call& call, const std::vector<Product>& products, const Multiply& multiply) {
  bool is_first = true;
  for (const Product& product : products) {
    const Operands operands(call, product);
    const std::string forms = product.input.is_complex ? "NTC" : "NT";
    for (size_t pair = 0; pair < forms.size() * forms.size(); ++pair, is_first = false) {
      const char a_form = forms[pair / forms.size()];
      const char b_form = forms[pair % forms.size()];
      const std::string name = std::string(product.name) + ' ' + a_form + b_form;
      call.begin("the product " + name);
      const size_t before = descriptions_opened();
      void* result = operands.new_result();
      try {
        call.runtime.launch([&] { multiply(product, operands, a_form, b_form, result); });
        operands.check(result, a_form, b_form);
      } catch (const NoKernel&) {
        if (is_first || descriptions_opened() > before) throw;
        call.leave_out(name);
      }
    }
  }
}

}  // namespace

void call_rocblas(const Call& call) {
  const Type f16{Number::f16, rocblas_datatype_f16_r};
  const Type bf16{Number::bf16, rocblas_datatype_bf16_r};
  const Type f32{Number::f32, rocblas_datatype_f32_r};
  const Type f64{Number::f64, rocblas_datatype_f64_r};
  const Type c32{Number::f32, rocblas_datatype_f32_c, true};
  const Type c64{Number::f64, rocblas_datatype_f64_c, true};
  const Type i32{Number::i32, rocblas_datatype_i32_r};
  std::vector<Product> products = {
      {"f32", f32, f32, f32, f32.code},        {"f64", f64, f64, f64, f64.code},
      {"f16", f16, f16, f16, f16.code},        {"f16 with f32 sums", f16, f16, f32, f32.code},
      {"bf16", bf16, bf16, f32, f32.code},     {"complex f32", c32, c32, c32, c32.code},
      {"complex f64", c64, c64, c64, c64.code}};
  // ROCm 5 wants 8-bit numbers packed in fours on some GPUs.
  if (call.runtime.major_version() >= 6)
    products.push_back({"i8", {Number::i8, rocblas_datatype_i8_r}, i32, i32, i32.code});

  Handle handle = call.library.get(rocblas_create_handle);
  const auto operation = [](char form) {
    return form == 'N'   ? rocblas_operation_none
           : form == 'T' ? rocblas_operation_transpose
                         : rocblas_operation_conjugate_transpose;
  };
  try_products(call, products,
               [&](const Product& product, const Operands& in, char a_form, char b_form, void* result) {
                 const int status = call.library.call(
                     rocblas_gemm_ex, handle, operation(a_form), operation(b_form), side, side, side,
                     in.one.data(), in.a, product.input.code, side, in.b, product.input.code, side,
                     in.zero.data(), result, product.output.code, side, result, product.output.code, side,
                     product.compute, rocblas_gemm_algo_standard, 0, 0);
                 if (status == rocblas_status_not_implemented) throw NoKernel();
                 if (status != 0) call.library.fail(rocblas_gemm_ex.name, status);
               });
}

void call_hipblaslt(const Call& call) {
  const Type f16{Number::f16, HIP_R_16F};
  const Type bf16{Number::bf16, HIP_R_16BF};
  const Type f32{Number::f32, HIP_R_32F};
  const Type i32{Number::i32, HIP_R_32I};
  const std::vector<Product> products = {{"f16", f16, f16, f32, HIPBLAS_COMPUTE_32F},
                                         {"bf16", bf16, bf16, f32, HIPBLAS_COMPUTE_32F},
                                         {"f32", f32, f32, f32, HIPBLAS_COMPUTE_32F},
                                         {"i8", {Number::i8, HIP_R_8I}, i32, i32, HIPBLAS_COMPUTE_32I}};

  const Library& library = call.library;
  void* workspace = call.allocate(workspace_size);
  Handle handle = library.get(hipblasLtCreate);
  Handle preference = library.get(hipblasLtMatmulPreferenceCreate);
  library.require(hipblasLtMatmulPreferenceSetAttribute, preference,
                  HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_size, sizeof workspace_size);
  try_products(
      call, products,
      [&](const Product& product, const Operands& in, char a_form, char b_form, void* result) {
        Handle input = library.get(hipblasLtMatrixLayoutCreate, product.input.code, side, side, side);
        Handle output = library.get(hipblasLtMatrixLayoutCreate, product.output.code, side, side, side);
        Handle operation = library.get(hipblasLtMatmulDescCreate, product.compute, product.scale.code);
        library.require(hipblasLtMatmulDescSetAttribute, operation, HIPBLASLT_MATMUL_DESC_TRANSA,
                        a_form == 'N' ? &HIPBLAS_OP_N : &HIPBLAS_OP_T, sizeof(int));
        library.require(hipblasLtMatmulDescSetAttribute, operation, HIPBLASLT_MATMUL_DESC_TRANSB,
                        b_form == 'N' ? &HIPBLAS_OP_N : &HIPBLAS_OP_T, sizeof(int));
        // Far larger than a hipblasLtMatmulHeuristicResult_t, which begins with the algorithm.
        std::array<uint64_t, 64> best{};
        int found = 0;
        const int status = library.call(hipblasLtMatmulAlgoGetHeuristic, handle, operation, input, input,
                                        output, output, preference, 1, best.data(), &found);
        if (status != 0 || found == 0) throw NoKernel();
        library.require(hipblasLtMatmul, handle, operation, in.one.data(), in.a, input, in.b, input,
                        in.zero.data(), result, output, result, output, best.data(), workspace,
                        workspace_size, nullptr);
      });
}

}  // namespace rockpack::probe
