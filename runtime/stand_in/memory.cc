// Buffers, and the single address space that all the GPUs share. A GPU address is always translated to the
// stand-in's own mapping of the buffer, and never used as a pointer. The process may have mapped that buffer
// without access, or not at all, and pinned memory has another address on the GPU than on the CPU.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "runtime/stand_in/stand_in.h"

namespace rockpack::stand_in {
namespace {

struct Buffer {
  kfd::AllocMemory request{};
  std::shared_ptr<char> bytes;
};

struct Mapping {
  std::shared_ptr<char> bytes;
  u64 size;
};

struct Memory {
  std::mutex mutex;
  u64 last_handle = 0;
  std::map<u64, Buffer> buffers;
  // By GPU address. Each GPU maps a virtual range separately, so an address may occur several times.
  std::multimap<u64, Mapping> mappings;
  std::map<u32, u64> vram_used;
  std::map<ino_t, u64> exported;

  Buffer find(u64 handle) const { return buffers.contains(handle) ? buffers.at(handle) : Buffer(); }
  void unmap(u64 address) {
    if (const auto found = mappings.find(address); found != mappings.end()) mappings.erase(found);
  }
};

class Locked {
 public:
  Memory* operator->() const { return &the<Memory>(); }

 private:
  std::lock_guard<std::mutex> lock_{the<Memory>().mutex};
};

std::span<char> rest_of_extent(u64 address, u64 limit) {
  const Extent extent = extent_at(address);
  return {extent.bytes + (address - extent.start), std::min(limit, extent.start + extent.size - address)};
}

// Null if there is no room. Pinned memory is the caller's own.
std::shared_ptr<char> new_bytes(const kfd::AllocMemory& request) {
  if ((request.flags & kfd::userptr) != 0)
    return {reinterpret_cast<char*>(request.mmap_offset), [](char*) {}};
  void* bytes =
      mmap(nullptr, request.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bytes == MAP_FAILED) return nullptr;
  return {static_cast<char*>(bytes), [size = request.size](char* start) { munmap(start, size); }};
}

}  // namespace

int allocate(kfd::AllocMemory& request) {
  const Locked memory;
  u64& used = memory->vram_used[request.gpu_id];
  const bool is_vram = (request.flags & kfd::vram) != 0;
  const Gpu* gpu = gpu_with_id(request.gpu_id);
  if (is_vram && gpu == nullptr) return EINVAL;
  const bool fits = !is_vram || request.size <= gpu->vram_size() - used;
  const std::shared_ptr<char> bytes = fits ? new_bytes(request) : nullptr;
  if (!bytes) {
    lacks(fits ? "the address space for a buffer"
               : "more than " + std::to_string(gpu->memory_gb) + " GiB of memory");
    return ENOMEM;
  }
  if (is_vram) used += request.size;
  request.handle = ++memory->last_handle;
  request.mmap_offset = mmap_offset_of(request.handle);
  memory->buffers[request.handle] = {request, bytes};
  if (request.address != 0) memory->mappings.emplace(request.address, Mapping{bytes, request.size});
  return 0;
}

int release(u64 handle) {
  const Locked memory;
  const auto [request, bytes] = memory->find(handle);
  if (!bytes) return EINVAL;
  if ((request.flags & kfd::vram) != 0) memory->vram_used[request.gpu_id] -= request.size;
  memory->unmap(request.address);
  memory->buffers.erase(handle);
  return 0;
}

u64 vram_used(u32 gpu_id) { return Locked()->vram_used[gpu_id]; }

char* buffer_start(u64 handle) { return Locked()->find(handle).bytes.get(); }

void* map_for_cpu(void* address, size_t size, int protection, int flags, u64 offset) {
  if (offset >= doorbell_offset) return mmap(address, size, protection, flags | MAP_ANONYMOUS, -1, 0);
  const Buffer buffer = Locked()->find(offset / page_size);
  if (!buffer.bytes || size >= buffer.request.size + page_size) {
    errno = EINVAL;
    return MAP_FAILED;
  }
  const bool is_fixed = (flags & MAP_FIXED) != 0;
  // The caller has reserved the range with no access already.
  if (is_fixed && protection == PROT_NONE) return address;
  // With an old size of 0, mremap makes a second view of shared pages.
  void* view = mremap(buffer.bytes.get(), 0, size, MREMAP_MAYMOVE | (is_fixed ? MREMAP_FIXED : 0),
                      is_fixed ? address : nullptr);
  if (view == MAP_FAILED) {
    const std::string cause = std::strerror(errno);
    errno = lacks("a second view of a buffer, since mremap fails here: " + cause);
  } else {
    mprotect(view, size, protection);
  }
  return view;
}

// The descriptor is only a token for this process. libdrm takes the buffer's size from it.
int export_buffer(u64 handle, int& descriptor) {
  const Locked memory;
  const Buffer buffer = memory->find(handle);
  if (!buffer.bytes) return EINVAL;
  struct stat status{};
  descriptor = memfd_create("stand-in", MFD_CLOEXEC);
  if (descriptor < 0 || ftruncate(descriptor, static_cast<off_t>(buffer.request.size)) != 0 ||
      fstat(descriptor, &status) != 0)
    return errno;
  memory->exported[status.st_ino] = handle;
  return 0;
}

int import_buffer(drm::Prime& request) {
  const Locked memory;
  struct stat status{};
  if (fstat(request.fd, &status) != 0) return errno;
  if (!memory->exported.contains(status.st_ino)) return lacks("buffers of other processes");
  request.handle = memory->exported[status.st_ino];
  return 0;
}

int change_mapping(const drm::GemVa& request) {
  const Locked memory;
  if (request.operation != drm::map) memory->unmap(request.address);
  if (request.operation == drm::unmap || request.operation == drm::clear) return 0;
  const Buffer buffer = memory->find(request.handle);
  if (!buffer.bytes || request.offset + request.size > buffer.request.size) return EINVAL;
  memory->mappings.emplace(request.address,
                           Mapping{{buffer.bytes, buffer.bytes.get() + request.offset}, request.size});
  return 0;
}

Extent extent_at(u64 address) {
  const Locked memory;
  if (auto found = memory->mappings.upper_bound(address); found != memory->mappings.begin())
    if (const auto& [start, mapping] = *--found; address - start < mapping.size)
      return {start, mapping.size, mapping.bytes.get()};
  if (!has_xnack()) stop("a buffer at " + hex(address));
  const auto next = memory->mappings.upper_bound(address);
  return {address, (next == memory->mappings.end() ? ~u64{0} : next->first) - address,
          reinterpret_cast<char*>(address)};
}

char* bytes_at(u64 address, u64 size) {
  const std::span<char> bytes = rest_of_extent(address, size);
  if (bytes.size() < size) stop("a buffer of " + std::to_string(size) + " bytes at " + hex(address));
  return bytes.data();
}

void copy(u64 to, u64 from, u64 size) {
  for (u64 done = 0; done < size;) {
    const std::span<char> source = rest_of_extent(from + done, size - done);
    const std::span<char> target = rest_of_extent(to + done, source.size());
    std::memmove(target.data(), source.data(), target.size());
    done += target.size();
  }
}

void fill(u64 to, u64 size, std::string_view pattern) {
  constexpr u64 longest_run = 1 << 16;
  // Programs clear gigabytes that no kernel will ever touch. Whole pages are given back, and then read as
  // zeros.
  if (size >= longest_run && to % page_size == 0 &&
      pattern.find_first_not_of('\0') == std::string_view::npos) {
    const std::span<char> start = rest_of_extent(to, size);
    const u64 whole = start.size() / page_size * page_size;
    const u64 cleared = madvise(start.data(), whole, MADV_REMOVE) == 0 ? whole : 0;
    to += cleared;
    size -= cleared;
  }
  std::string run(pattern);
  while (!run.empty() && run.size() < std::min(size, longest_run)) run += run;
  for (u64 done = 0; done < size && !run.empty();) {
    const u64 phase = done % run.size();
    const std::span<char> target = rest_of_extent(to + done, std::min(size - done, run.size() - phase));
    done += run.copy(target.data(), target.size(), phase);
  }
}

}  // namespace rockpack::stand_in
