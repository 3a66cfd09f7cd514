// The stand-in GPU is a preloaded library that takes the place of AMD's kernel driver, so that an unmodified
// ROCm runs with no GPU. README.md describes it. This header has what its files offer each other. A function
// that answers a request returns 0 or an errno.
#pragma once

#include <sys/stat.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/stand_in/abi.h"
#include "runtime/stand_in/machine.h"

namespace rockpack::stand_in {

// The one instance of a type. It is never destroyed, since runtimes call the driver from their destructors.
template <class T>
T& the() {
  static T* const state = new T;
  return *state;
}

// log.cc
std::string hex(u64 number);
void log_event(const std::string& line);
// Tells the user and the log that the stand-in lacks something. Returns the errno with which to refuse the
// request.
int lacks(const std::string& what);
// The same, where there is no request to refuse. It aborts the process.
[[noreturn]] void stop(const std::string& what);

// gpus.cc
struct Gpu {
  std::string target;
  u32 version = 0;  // In the driver's form, where 90010 is gfx90a.
  u32 pci_id = 0;
  u32 compute_units = 0;
  u32 memory_gb = 0;  // It uses no real memory until a copy or a fill writes to it.
  u32 index = 0;

  u64 vram_size() const { return u64{memory_gb} << 30; }

  u32 major() const { return version / 10000; }
  u32 id() const { return first_gpu_id + index; }
};
// /dev/kfd, or a GPU's render node.
struct Node {
  const Gpu* gpu = nullptr;
};
// Whether the path is one of the driver's, which lie below root().
bool is_ours(const char* path);
const std::string& root();
const std::vector<Gpu>& gpus();
const Gpu* gpu_with_id(u32 id);
std::optional<Node> node_of(const struct stat& status);
u64 nanoseconds();
// The GPU's clock runs at 100 MHz.
inline u64 gpu_ticks() { return nanoseconds() / 10; }

// kfd.cc and drm.cc
// With xnack, a GPU reaches all of the process's memory.
bool has_xnack();
int kfd_request(unsigned number, void* arguments);
int drm_request(const Gpu& gpu, unsigned number, void* arguments);

// memory.cc
constexpr u64 page_size = 4096;
constexpr u64 doorbell_offset = u64{3} << 62;
int allocate(kfd::AllocMemory& request);
int release(u64 handle);
u64 vram_used(u32 gpu_id);
char* buffer_start(u64 handle);
inline u64 mmap_offset_of(u64 handle) { return handle * page_size; }
void* map_for_cpu(void* address, size_t size, int protection, int flags, u64 offset);
int export_buffer(u64 handle, int& descriptor);
int import_buffer(drm::Prime& request);
int change_mapping(const drm::GemVa& request);

struct Extent {
  u64 start;  // As the GPU addresses it.
  u64 size;
  char* bytes;
};
// These take the GPU's addresses, and stop the process at one that is not mapped.
Extent extent_at(u64 address);
char* bytes_at(u64 address, u64 size);
void copy(u64 to, u64 from, u64 size);
void fill(u64 to, u64 size, std::string_view pattern);
template <class T>
T& at(u64 address) {
  return *reinterpret_cast<T*>(bytes_at(address, sizeof(T)));
}

// events.cc
int create_event(kfd::CreateEvent& request);
int destroy_event(u32 id);
int set_event(u32 id, bool is_signalled);
int wait_events(kfd::WaitEvents& request);
void interrupt();

// queues.cc, aql.cc and sdma.cc. A step retires one packet, and returns false if there is none or it must
// wait.
struct Queue {
  const Gpu* gpu;
  bool (*step)(const Queue&);
  u64 ring;
  u64 ring_size;
  u64 read_pointer;
  u64 write_pointer;
  bool is_paused = false;
};
int create_queue(kfd::CreateQueue& request);
int update_queue(const kfd::UpdateQueue& request);
int destroy_queue(u32 id);
// Gives each queue a turn, and returns whether any had work.
bool serve_each_once();

// ending.cc
// Marks the calling thread as one that sleeps on events.
void note_waiting_thread();
// Exit handlers run last to first, so this has to be called after the runtime has registered its own.
void wait_for_threads_at_exit();
bool step_aql(const Queue& queue);
bool step_sdma(const Queue& queue);

// kernels.cc
struct Kernel {
  std::string name;
  std::string_view metadata;
};
std::optional<Kernel> kernel_at(u64 descriptor);
// The sizes of the kernel's arguments, without the hidden ones that the compiler adds.
std::vector<u64> argument_sizes(const Kernel& kernel);

// blits.cc
struct Launch {
  u64 kernel;
  u64 arguments;
  std::array<u32, 3> grid;  // In work items.
  std::array<u16, 3> workgroup;
};
enum class Blit { done, waiting, unknown };
Blit run_hip_blit(const Kernel& kernel, const Launch& launch);
// Returns false if it is none of the HSA runtime's.
bool run_runtime_blit(const Launch& launch);

// no_execution.cc. This is called for each kernel other than the runtimes' built-in ones.
void execute(const Kernel& kernel, const Launch& launch);

}  // namespace rockpack::stand_in
