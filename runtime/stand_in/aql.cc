// Compute queues. Barriers are honoured, and kernels are logged and completed without being executed.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "runtime/stand_in/stand_in.h"

namespace rockpack::stand_in {
namespace {

// A signal is aligned to 64 bytes, and newer runtimes put hints into the low bits of its handle.
aql::Signal& signal_at(u64 handle) { return at<aql::Signal>(handle & ~u64{63}); }

int64_t value_of(u64 signal) { return std::atomic_ref(signal_at(signal).value); }

bool is_clear(u64 signal) { return signal == 0 || value_of(signal) == 0; }

template <class T>
T read_as(const aql::Packet& packet) {
  T view;
  std::memcpy(static_cast<void*>(&view), &packet, sizeof view);
  return view;
}

template <class Sizes>
std::string to_text(const Sizes& sizes) {
  return std::to_string(sizes[0]) + "x" + std::to_string(sizes[1]) + "x" + std::to_string(sizes[2]);
}

// Starts a kernel. Here and below, the result is false if the packet has to wait.
bool start(const Gpu& gpu, const Launch& launch) {
  const std::optional<Kernel> kernel = kernel_at(launch.kernel);
  if (!kernel) {
    if (!run_runtime_blit(launch)) stop("one of the HSA runtime's nameless kernels");
  } else if (kernel->name.starts_with("__amd_rocclr_")) {
    const Blit blit = run_hip_blit(*kernel, launch);
    if (blit == Blit::unknown) lacks("HIP's built-in kernel " + kernel->name);
    return blit != Blit::waiting;
  } else {
    log_event("dispatch " + kernel->name + " grid=" + to_text(launch.grid) +
              " workgroup=" + to_text(launch.workgroup) + " gpu=" + std::to_string(gpu.index));
    execute(*kernel, launch);
  }
  return true;
}

bool start_clusters(const Gpu& gpu, const aql::ClusterDispatch& packet) {
  Launch launch{packet.kernel,
                packet.arguments,
                {packet.clusters_x, packet.clusters_y, packet.clusters_z},
                packet.workgroup};
  for (size_t axis = 0; axis < launch.grid.size(); ++axis)
    launch.grid.at(axis) *= packet.cluster.at(axis) * packet.workgroup.at(axis);
  return is_clear(packet.dependency) && start(gpu, launch);
}

bool is_met(const aql::BarrierValue& wait) {
  if (wait.signal == 0) return true;
  const int64_t value = value_of(wait.signal) & wait.mask;
  return std::array{value == wait.operand, value != wait.operand, value < wait.operand, value >= wait.operand}
      .at(wait.condition & 3);
}

bool process(const Gpu& gpu, unsigned type, const aql::Packet& packet) {
  const auto signals = read_as<aql::Barrier>(packet).signals;
  if (type == aql::barrier_and) return std::ranges::all_of(signals, is_clear);
  if (type == aql::barrier_or)
    return std::ranges::any_of(signals, [](u64 each) { return each != 0 && is_clear(each); });
  if (type == aql::dispatch) {
    const auto launch = read_as<aql::Dispatch>(packet);
    return start(gpu, {launch.kernel, launch.arguments, launch.grid, launch.workgroup});
  }
  if (type != aql::vendor) stop("AQL packets of type " + std::to_string(type));
  if (packet.format == aql::cluster_dispatch)
    return start_clusters(gpu, read_as<aql::ClusterDispatch>(packet));
  if (packet.format == aql::barrier_value) return is_met(read_as<aql::BarrierValue>(packet));
  // The runtime flushes caches with PM4.
  if (packet.format != aql::pm4) stop("AMD's AQL packets of format " + std::to_string(packet.format));
  return true;
}

void complete(aql::Signal& signal, u64 start) {
  // The signal may be used again as soon as its value drops.
  const u64 mailbox = signal.mailbox;
  const u64 event = signal.event;
  signal.start = start;
  signal.end = gpu_ticks();
  --std::atomic_ref(signal.value);
  if (mailbox == 0) return;
  at<u64>(mailbox) = event;
  interrupt();
}

}  // namespace

bool step_aql(const Queue& queue) {
  const std::atomic_ref read(at<u64>(queue.read_pointer));
  if (read >= std::atomic_ref(at<u64>(queue.write_pointer))) return false;
  // For gfx8 the runtime maps the ring twice in a row, and states the size of both.
  const u64 ring_size = queue.ring_size / (queue.gpu->major() == 8 ? 2 : 1);
  auto& packet = at<aql::Packet>(queue.ring + read * sizeof(aql::Packet) % ring_size);
  const std::atomic_ref header(packet.header);
  const unsigned type = header & 0xff;
  const u64 start = gpu_ticks();
  // On gfx8, a vendor packet's slot holds raw PM4 commands, and has no completion signal.
  const bool is_bare_pm4 = type == aql::vendor && queue.gpu->major() == 8;
  // The write pointer moves before the packet is written, so an invalid header means that it is not ready
  // yet.
  if (type == aql::invalid || (!is_bare_pm4 && !process(*queue.gpu, type, packet))) return false;
  // MIOpen rejects a kernel that took no time.
  while (gpu_ticks() < start + 100) continue;
  const u64 completion = is_bare_pm4 ? 0 : packet.completion;
  header = aql::invalid;
  ++read;
  if (completion != 0) complete(signal_at(completion), start);
  return true;
}

}  // namespace rockpack::stand_in
