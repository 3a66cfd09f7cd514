#include "runtime/probe/runtime.h"

#include <array>

#include "runtime/probe/comgr.h"
#include "runtime/probe/fat_binaries.h"
#include "runtime/probe/kernels.h"

namespace rockpack::probe {
namespace {

// The offset of gcnArchName in hipDeviceProp_t, from HIP 6 on and before that. In both, the struct begins
// with the product's name.
constexpr size_t target_offset = 1160;
constexpr size_t old_target_offset = 396;
constexpr int capability_major_attribute = 75;
constexpr int capability_minor_attribute = 76;
constexpr unsigned non_blocking_stream = 1;

// Not a multiple of the block, so that the values past it show whether the kernel keeps its bounds.
constexpr uint32_t value_count = 1000;
constexpr unsigned block_count = 16;
constexpr uint32_t factor = 2654435761;

uint32_t input_value(uint32_t i) { return 7 * i + 3; }

void check_results(const std::vector<uint32_t>& values) {
  for (uint32_t i = 0; i < values.size(); ++i) {
    const uint32_t expected = i < value_count ? input_value(i) * factor + i : input_value(i);
    if (values[i] == expected) continue;
    throw std::runtime_error("the kernel was launched, but value " + std::to_string(i) + " is " +
                             std::to_string(values[i]) + " instead of " + std::to_string(expected));
  }
}

}  // namespace

Counter stand_in_counter() {
  return reinterpret_cast<Counter>(dlsym(RTLD_DEFAULT, "rockpack_stand_in_launches"));
}

Runtime::Runtime(Platform platform, const std::string& path) : platform_(platform), library_(path) {}

void Runtime::expect_dispatch_only() {
  dispatch_count_ = stand_in_counter();
  if (dispatch_count_ == nullptr) throw Unfit("the stand-in GPU was not loaded");
}

void Runtime::launch(const std::function<void()>& work) const {
  const uint64_t before = computes() ? 0 : dispatch_count_();
  work();
  library_.require(api::hipDeviceSynchronize);
  if (!computes() && dispatch_count_() == before)
    throw std::runtime_error("it reported success, but launched no kernel");
}

int Runtime::major_version() const { return std::stoi(version().substr(version().find(' '))); }

std::string Runtime::version() const {
  const int number = library_.get<int>(pick("hipRuntimeGetVersion", "cuDriverGetVersion"));
  if (platform_ == Platform::nvidia)
    return "CUDA " + std::to_string(number / 1000) + "." + std::to_string(number % 1000 / 10);
  return "HIP " + std::to_string(number / 10'000'000) + "." + std::to_string(number / 100'000 % 100) + "." +
         std::to_string(number % 100'000);
}

int Runtime::device_count() const {
  library_.require(pick("hipInit", "cuInit"), 0U);
  return library_.get<int>(pick("hipGetDeviceCount", "cuDeviceGetCount"));
}

Device Runtime::describe(int device) const {
  // Far larger than any known hipDeviceProp_t.
  alignas(8) std::array<char, 8192> text{};
  if (platform_ == Platform::amd) {
    const bool from_6 = library_.has("hipGetDevicePropertiesR0600");
    library_.require(from_6 ? "hipGetDevicePropertiesR0600" : "hipGetDeviceProperties", text.data(), device);
    const std::string target = text.data() + (from_6 ? target_offset : old_target_offset);
    if (!target.starts_with("gfx")) throw std::runtime_error("this HIP's device properties name no target");
    return {target, text.data()};
  }
  const int handle = library_.get<int>("cuDeviceGet", device);
  library_.require("cuDeviceGetName", text.data(), static_cast<int>(text.size() - 1), handle);
  const int major = library_.get<int>("cuDeviceGetAttribute", capability_major_attribute, handle);
  const int minor = library_.get<int>("cuDeviceGetAttribute", capability_minor_attribute, handle);
  return {"sm_" + std::to_string(major) + std::to_string(minor), text.data()};
}

void Runtime::select(int device) {
  device_count();
  target_ = describe(device).target;
  if (platform_ == Platform::amd) return library_.require("hipSetDevice", device);
  const int handle = library_.get<int>("cuDeviceGet", device);
  void* context = library_.get<void*>("cuDevicePrimaryCtxRetain", handle);
  library_.require("cuCtxSetCurrent", context);
}

void* Runtime::load_module(const std::string& image) const {
  return library_.get<void*>(pick("hipModuleLoadData", "cuModuleLoadData"), image.c_str());
}

void Runtime::load_code_object(const std::string& image) const {
  if (platform_ == Platform::amd) return library_.require("hipModuleUnload", load_module(image));
  // A CUDA library often has source files that are compiled only for some GPUs, so one that loads is enough.
  int status = 0;
  for (const void* fat_binary : fat_binaries_with_code(image)) {
    void* module = nullptr;
    status = library_.call("cuModuleLoadData", &module, fat_binary);
    if (status == 0) return library_.require("cuModuleUnload", module);
  }
  if (status != 0) library_.fail("cuModuleLoadData", status);
}

void Runtime::run_kernel(const std::string& given_image) const {
  // The kernel runs on a new stream, because a second HIP runtime in the process breaks only streams other
  // than the default one.
  void* stream = library_.get<void*>(pick("hipStreamCreateWithFlags", "cuStreamCreate"), non_blocking_stream);

  std::vector<uint32_t> values(size_t{block_count} * block_size);
  for (uint32_t i = 0; i < values.size(); ++i) values[i] = input_value(i);
  const size_t size = values.size() * sizeof(uint32_t);
  void* buffer = library_.get<void*>(pick("hipMalloc", "cuMemAlloc_v2"), size);
  library_.require(pick("hipMemcpyHtoDAsync", "cuMemcpyHtoDAsync_v2"), buffer, values.data(), size, stream);

  const std::string image = !given_image.empty()         ? given_image
                            : platform_ == Platform::amd ? build_amd_kernel(target_)
                                                         : nvidia_kernel_source;
  void* function = library_.get<void*>(pick("hipModuleGetFunction", "cuModuleGetFunction"),
                                       load_module(image), kernel_name);
  std::array<const void*, 3> arguments = {&buffer, &value_count, &factor};
  const auto start = [&] {
    library_.require(pick("hipModuleLaunchKernel", "cuLaunchKernel"), function, block_count, 1U, 1U,
                     block_size, 1U, 1U, 0U, stream, arguments.data(), nullptr);
  };
  if (!computes()) return launch(start);
  start();

  library_.require(pick("hipMemcpyDtoHAsync", "cuMemcpyDtoHAsync_v2"), values.data(), buffer, size, stream);
  library_.require(pick("hipStreamSynchronize", "cuStreamSynchronize"), stream);
  check_results(values);
}

}  // namespace rockpack::probe
