// AQL queues. Barriers are honoured; kernels are logged and completed without being executed.
#include <atomic>
#include <cstdlib>
#include <memory>

#include "loader.h"
#include "signals.h"

using namespace nullgpu;

namespace {

// AMD's vendor packet that waits until (signal & mask) satisfies a condition.
constexpr uint8_t barrier_value_format = 2;
struct BarrierValuePacket {
  uint16_t header;
  uint8_t format;
  hsa_signal_t signal;
  hsa_signal_value_t operand, mask;
  hsa_signal_condition_t condition;
};

union alignas(64) Packet {
  uint16_t header = HSA_PACKET_TYPE_INVALID;
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier;  // Every packet type has its completion signal where this does.
  BarrierValuePacket barrier_value;
};

struct Queue {
  amd_queue_t abi{};  // First, because HIP reads this layout through the hsa_queue_t pointer.
  std::vector<Packet> ring;
  std::atomic<uint64_t> reserved{0}, submitted{0}, finished{0};  // Packet counts.
};

std::atomic<uint64_t> dispatch_count;  // Without HIP's built-in kernels.

Queue& queue_of(const hsa_queue_t* queue) {
  return *reinterpret_cast<Queue*>(const_cast<hsa_queue_t*>(queue));
}

[[noreturn]] void fault(const std::string& reason) { warn(reason), std::abort(); }

template <class T>
std::string dimensions(const T* xyz) {
  return std::to_string(xyz[0]) + 'x' + std::to_string(xyz[1]) + 'x' + std::to_string(xyz[2]);
}

void dispatch(const hsa_kernel_dispatch_packet_t& packet) {
  const auto kernel = find_kernel(packet.kernel_object);
  if (!kernel) fault("dispatch of a kernel that is not loaded");
  if (kernel->blit) {
    kernel->blit(packet.kernarg_address);
    return log_event("blit " + kernel->name + " done-on-cpu");
  }
  if (kernel->name.starts_with("__amd_rocclr_")) {
    warn("HIP's built-in kernel " + kernel->name + " was not executed");
  } else {
    ++dispatch_count;
  }
  log_event("dispatch " + kernel->name + " grid=" + dimensions(packet.grid_size) +
            " workgroup=" + dimensions(packet.workgroup_size) + " not-executed");
}

// Returns false if the packet has to wait, or is still being written.
bool process(const Packet& packet) {
  switch (__atomic_load_n(&packet.header, __ATOMIC_ACQUIRE) & 0xff) {
    case HSA_PACKET_TYPE_INVALID:
      return false;
    case HSA_PACKET_TYPE_KERNEL_DISPATCH:
      dispatch(packet.dispatch);
      return true;
    case HSA_PACKET_TYPE_BARRIER_AND:
      for (hsa_signal_t signal : packet.barrier.dep_signal)
        if (signal.handle && hsa_signal_load_relaxed(signal) != 0) return false;
      return true;
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
      if (const auto& wait = packet.barrier_value; wait.format == barrier_value_format)
        return !wait.signal.handle ||
               satisfies(hsa_signal_load_relaxed(wait.signal) & wait.mask, wait.condition, wait.operand);
  }
  report_lack("AQL packets with the header " + std::to_string(packet.header));
  std::abort();
}

bool try_finish(Queue& queue, uint64_t index) {
  Packet& packet = queue.ring[index % queue.ring.size()];
  if (queue.finished != index || !process(packet)) return false;
  const hsa_signal_t done = packet.barrier.completion_signal;
  packet.header = HSA_PACKET_TYPE_INVALID;
  ++queue.finished;
  complete(done);
  return true;
}

// Streams share queues, so several threads can ring at once; each packet gets exactly one job.
void ring_doorbell(const std::shared_ptr<Queue>& queue, uint64_t last) {
  for (uint64_t index; (index = queue->submitted) <= last;)
    if (queue->submitted.compare_exchange_strong(index, index + 1))
      submit([=] { return try_finish(*queue, index); });
}

}  // namespace

// The probe asks, to tell a call that launched nothing.
extern "C" uint64_t nullgpu_dispatch_count() { return dispatch_count; }

extern "C" hsa_status_t hsa_queue_create(hsa_agent_t, uint32_t size, uint32_t type,
                                         void (*)(hsa_status_t, hsa_queue_t*, void*), void*, uint32_t,
                                         uint32_t, hsa_queue_t** out) {
  const auto queue = std::make_shared<Queue>();  // Owned by its doorbell and its pending jobs.
  queue->ring.resize(size);
  hsa_queue_t& visible = queue->abi.hsa_queue;
  visible.type = type;
  visible.features = HSA_QUEUE_FEATURE_KERNEL_DISPATCH;
  visible.base_address = queue->ring.data();
  visible.size = size;
  visible.doorbell_signal = create_doorbell([queue](uint64_t last) { ring_doorbell(queue, last); });
  return reply(out, &visible);
}

extern "C" hsa_status_t hsa_queue_destroy(hsa_queue_t* queue) {
  return hsa_signal_destroy(queue->doorbell_signal);
}

extern "C" uint64_t hsa_queue_add_write_index_screlease(const hsa_queue_t* q, uint64_t count) {
  return queue_of(q).reserved.fetch_add(count);
}
extern "C" uint64_t hsa_queue_load_write_index_relaxed(const hsa_queue_t* q) { return queue_of(q).reserved; }
extern "C" uint64_t hsa_queue_load_read_index_relaxed(const hsa_queue_t* q) { return queue_of(q).finished; }
extern "C" uint64_t hsa_queue_load_read_index_scacquire(const hsa_queue_t* q) { return queue_of(q).finished; }

extern "C" hsa_status_t hsa_amd_queue_set_priority(hsa_queue_t*, uint32_t) { return HSA_STATUS_SUCCESS; }
