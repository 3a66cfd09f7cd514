// The requests of /dev/dri/renderD*: what libdrm needs to start, and virtual memory management.
#include <algorithm>
#include <cerrno>
#include <cstring>

#include "runtime/stand_in/stand_in.h"

namespace rockpack::stand_in {
namespace {

void answer(drm::Text& to, std::string_view value) {
  if (to.data != nullptr) value.copy(to.data, to.size);
  to.size = value.size();
}

int get_version(drm::Version& request) {
  request.major = 3;
  request.minor = 57;
  request.patch = 0;
  answer(request.name, "amdgpu");
  answer(request.date, "0");
  answer(request.description, driver_version);
  return 0;
}

// AMDGPU_FAMILY_* of the generation's cards. The runtime's image code picks its address library by it.
u32 family_of(const Gpu& gpu) {
  constexpr std::array<u32, 5> from_gfx8 = {130, 141, 143, 145, 152};
  return from_gfx8.at(std::clamp(gpu.major(), 8U, 12U) - 8);
}

int get_info(const Gpu& gpu, const drm::Info& request) {
  const auto reply = [&](const auto& value) {
    std::memset(request.answer, 0, request.size);
    std::memcpy(request.answer, &value, std::min<size_t>(request.size, sizeof value));
    return 0;
  };
  switch (request.query) {
    case drm::accel_working:
    case drm::engine_count:
      return reply(u32{1});
    case drm::engine_info:
      return reply(std::array{gpu.major(), gpu.version / 100 % 100});
    case drm::read_register:
    case drm::firmware_version:
      return reply(u32{0});
    case drm::memory: {
      const drm::Heap heap{gpu.vram_size(), gpu.vram_size(), vram_used(gpu.id()), gpu.vram_size()};
      return reply(std::array{heap, heap, heap});
    }
    case drm::device_info:
      return reply(drm::DeviceInfo{.device_id = gpu.pci_id,
                                   .external_revision = 1,
                                   .family = family_of(gpu),
                                   .engines = 4,
                                   .arrays_per_engine = 2,
                                   .counter_khz = 100'000,
                                   .engine_khz = 1'700'000,
                                   .memory_khz = 1'600'000,
                                   .compute_units = gpu.compute_units,
                                   .va_start = 0x200000,
                                   .va_end = u64{1} << 47,
                                   .va_alignment = page_size,
                                   .fragment_size = 0x200000,
                                   .page_size = page_size});
    default:
      return lacks("the amdgpu query " + hex(request.query));
  }
}

}  // namespace

int drm_request(const Gpu& gpu, unsigned number, void* arguments) {
  switch (number) {
    case drm::version:
      return get_version(*static_cast<drm::Version*>(arguments));
    case drm::get_client:
      return EACCES;  // A render node refuses it.
    case drm::info:
      return get_info(gpu, *static_cast<drm::Info*>(arguments));
    case drm::prime_fd_to_handle:
      return import_buffer(*static_cast<drm::Prime*>(arguments));
    case drm::prime_handle_to_fd:
      return export_buffer(static_cast<drm::Prime*>(arguments)->handle,
                           static_cast<drm::Prime*>(arguments)->fd);
    case drm::gem_va:
      return change_mapping(*static_cast<drm::GemVa*>(arguments));
    case drm::gem_mmap:
      *static_cast<u64*>(arguments) = mmap_offset_of(*static_cast<u32*>(arguments));
      return 0;
    case drm::syncobj_create:
      *static_cast<u32*>(arguments) = 1;
      return 0;
    // These need no work. A GEM handle is just the buffer's KFD handle and lives as long, no other process
    // shares a buffer, and mappings change at once, so there is nothing to wait for.
    case drm::gem_close:
    case drm::gem_metadata:
    case drm::gem_operation:
    case drm::syncobj_destroy:
    case drm::syncobj_timeline_wait:
      return 0;
    default:
      return lacks("the DRM request " + hex(number));
  }
}

}  // namespace rockpack::stand_in
