// A CUDA driver with an sm_75 and an sm_90 device, whose memory is the host's. It runs no PTX: with
// MOCK_COMPUTES set, a launch on the second does the probe kernel's work on the CPU. MOCK_PTX names a file
// that gets the loaded PTX. A fat binary loads if its first image is for the device.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

constexpr int invalid_context = 201;
constexpr int no_binary_for_gpu = 209;
constexpr int invalid_handle = 400;
constexpr int not_found = 500;
constexpr int major_attribute = 75;
constexpr size_t first_target_offset = 44;
int token = 0;
int used_device = 0;
bool has_context = false;

// The digits of the visible devices, in order.
std::string visible() {
  const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES");
  std::string digits;
  for (const char letter : std::string(chosen == nullptr ? "0,1" : chosen))
    if (letter != ',') digits += letter;
  return digits;
}

int capability_of(int device) { return device == 0 ? 75 : 90; }

template <class T>
int reply(T* out, T value) {
  *out = value;
  return 0;
}

int copy(void* to, const void* from, size_t size, void* stream) {
  if (stream != &token) return invalid_handle;
  std::memcpy(to, from, size);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's API fixes these names.
extern "C" {

int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int* version) { return reply(version, 12040); }
int cuDeviceGetCount(int* count) { return reply<int>(count, visible().size()); }
int cuDeviceGet(int* device, int index) { return reply(device, visible().at(index) - '0'); }
int cuDeviceGetName(char* name, int size, int) { return std::snprintf(name, size, "mock") < 0; }
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const int capability = capability_of(device);
  return reply(value, attribute == major_attribute ? capability / 10 : capability % 10);
}
int cuDevicePrimaryCtxRetain(int** context, int device) {
  used_device = device;
  return reply(context, &token);
}
int cuCtxSetCurrent(int* context) { return reply(&has_context, context == &token); }
int cuStreamCreate(int** stream, unsigned) { return has_context ? reply(stream, &token) : invalid_context; }
int cuStreamSynchronize(void* stream) { return stream == &token ? 0 : invalid_handle; }
int cuMemAlloc_v2(void** memory, size_t size) { return reply(memory, std::malloc(size)); }
int cuMemcpyHtoDAsync_v2(void* to, void* from, size_t size, void* stream) {
  return copy(to, from, size, stream);
}
int cuMemcpyDtoHAsync_v2(void* to, void* from, size_t size, void* stream) {
  return copy(to, from, size, stream);
}

int cuModuleLoadData(const char** module, const char* image) {
  if (std::strncmp(image, "\x50\xed\x55\xba", 4) == 0)
    return image[first_target_offset] == capability_of(used_device) ? reply(module, image)
                                                                    : no_binary_for_gpu;
  if (const char* path = std::getenv("MOCK_PTX")) {
    FILE* file = std::fopen(path, "w");
    std::fputs(image, file);
    std::fclose(file);
  }
  return reply(module, image);
}

int cuModuleUnload(const char*) { return 0; }

int cuModuleGetFunction(int** function, const char* module, const char* name) {
  return std::strstr(module, name) == nullptr ? not_found : reply(function, &token);
}

int cuLaunchKernel(void*, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned, unsigned,
                   void* stream, void** arguments, void**) {
  if (stream != &token) return invalid_handle;
  if (std::getenv("MOCK_COMPUTES") == nullptr || used_device == 0) return 0;
  uint32_t* values = *static_cast<uint32_t**>(arguments[0]);
  const uint32_t count = *static_cast<uint32_t*>(arguments[1]);
  const uint32_t factor = *static_cast<uint32_t*>(arguments[2]);
  for (uint32_t i = 0; i < blocks * threads && i < count; ++i) values[i] = values[i] * factor + i;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
