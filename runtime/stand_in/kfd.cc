// Answers the ioctl requests of /dev/kfd, the compute interface of AMD's kernel driver.
#include <algorithm>
#include <atomic>
#include <cerrno>
#include <span>

#include "runtime/stand_in/stand_in.h"

namespace rockpack::stand_in {
namespace {

// The apertures of LDS and scratch lie above the CPU's addresses. The GPU's own range covers nearly all of
// the CPU's, since libhsakmt would answer a smaller one by reserving up to a terabyte.
int get_apertures(kfd::GetApertures& request) {
  constexpr u64 lds = u64{1} << 48;
  constexpr u64 scratch = u64{2} << 48;
  constexpr u64 window = 0xffffffff;
  const u32 room = std::min<u32>(request.count, gpus().size());
  for (const Gpu& gpu : std::span(gpus()).first(room))
    request.list[gpu.index] = {lds,     lds + window,       scratch,  scratch + window,
                               0x10000, (u64{1} << 47) - 1, gpu.id(), 0};
  request.count = request.count > 0 ? room : gpus().size();
  return 0;
}

// As on hardware, the mode belongs to the process.
struct Xnack {
  std::atomic<int> mode =
      std::ranges::any_of(gpus(), [](const Gpu& gpu) { return gpu.target.ends_with(":xnack+"); });
};

// A negative mode only asks for the current one.
int set_xnack_mode(int& mode) {
  std::atomic<int>& current = the<Xnack>().mode;
  const auto lacks_xnack = [](const Gpu& gpu) { return gpu.target.find(":xnack") == std::string::npos; };
  if (mode > 0 && std::ranges::any_of(gpus(), lacks_xnack)) return EPERM;
  if (mode >= 0) current = mode;
  mode = current;
  return 0;
}

// The runtime's image code asserts that these values are plausible. On gfx11 it wants as many packers as
// pipes. On gfx8 it wants a table of tile modes, which here are all linear.
int get_tile_config(kfd::TileConfig& request) {
  constexpr u32 linear_aligned = 1 << 2;
  const Gpu* gpu = gpu_with_id(request.gpu_id);
  const bool has_tables = gpu != nullptr && gpu->major() == 8;
  request.tile_count = has_tables ? std::min(request.tile_count, 32U) : 0;
  request.macro_tile_count = has_tables ? std::min(request.macro_tile_count, 16U) : 0;
  std::fill_n(request.tiles, request.tile_count, linear_aligned);
  std::fill_n(request.macro_tiles, request.macro_tile_count, 0);
  request.address_config = has_tables ? 0x22011003 : 0x444;
  request.banks = request.ranks = 1;
  return 0;
}

template <class T>
T& as(void* arguments) {
  return *static_cast<T*>(arguments);
}

}  // namespace

bool has_xnack() { return the<Xnack>().mode > 0; }

int kfd_request(unsigned number, void* arguments) {
  switch (number) {
    case kfd::get_version:
      // 1.15 is the first version with virtual memory management, which HIP's memory pools use.
      as<kfd::Version>(arguments) = {1, 15};
      log_event("init");
      return 0;
    case kfd::get_clock_counters:
      as<kfd::Clocks>(arguments) = {gpu_ticks(), nanoseconds(), nanoseconds(), 1'000'000'000};
      return 0;
    case kfd::get_tile_config:
      return get_tile_config(as<kfd::TileConfig>(arguments));
    case kfd::map_memory:
    case kfd::unmap_memory:
      // A buffer is in every GPU's reach from when it is allocated.
      as<kfd::MapMemory>(arguments).done = as<kfd::MapMemory>(arguments).count;
      return 0;
    case kfd::available_memory: {
      auto& request = as<kfd::AvailableMemory>(arguments);
      const Gpu* gpu = gpu_with_id(request.gpu_id);
      if (gpu == nullptr) return EINVAL;
      request.bytes = gpu->vram_size() - vram_used(request.gpu_id);
      return 0;
    }
    case kfd::export_dmabuf:
      return export_buffer(as<kfd::ExportDmabuf>(arguments).handle, as<kfd::ExportDmabuf>(arguments).fd);
    case kfd::runtime_enable:
      as<kfd::RuntimeEnable>(arguments).capabilities = 0;
      return 0;
    case kfd::get_process_apertures_new:
      return get_apertures(as<kfd::GetApertures>(arguments));
    case kfd::set_xnack_mode:
      return set_xnack_mode(as<int>(arguments));
    case kfd::alloc_memory:
      return allocate(as<kfd::AllocMemory>(arguments));
    case kfd::free_memory:
      return release(as<u64>(arguments));
    case kfd::create_queue:
      return create_queue(as<kfd::CreateQueue>(arguments));
    case kfd::update_queue:
      return update_queue(as<kfd::UpdateQueue>(arguments));
    case kfd::destroy_queue:
      return destroy_queue(as<u32>(arguments));
    case kfd::create_event:
      return create_event(as<kfd::CreateEvent>(arguments));
    case kfd::destroy_event:
      return destroy_event(as<u32>(arguments));
    case kfd::set_event:
    case kfd::reset_event:
      return set_event(as<u32>(arguments), number == kfd::set_event);
    case kfd::wait_events:
      return wait_events(as<kfd::WaitEvents>(arguments));
    case kfd::acquire_vm:
    case kfd::set_memory_policy:
    case kfd::set_scratch_backing_va:
    case kfd::set_trap_handler:
    case kfd::set_cu_mask:
    case kfd::alloc_queue_gws:
      return 0;  // These matter only to instructions that run.
    case kfd::set_debug_trap:
      return EINVAL;  // Linux's own driver refuses it too.
    default:
      return lacks("the KFD request " + hex(number));
  }
}

}  // namespace rockpack::stand_in
