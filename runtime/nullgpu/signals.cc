#include "signals.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

using namespace nullgpu;

namespace {

// Memory writes can change a signal unannounced (hsa_amd_signal_value_pointer), so waits poll too.
constexpr uint64_t poll_nanoseconds = 10'000'000;

struct Signal {
  amd_signal_t abi{};  // First, because HIP reads this layout through the handle.
  std::function<void(uint64_t)> on_ring;
};

struct Handler {
  hsa_signal_t signal;
  hsa_signal_condition_t condition;
  hsa_signal_value_t operand;
  hsa_amd_signal_handler call;
  void* argument;
};

struct Scheduler {
  std::mutex mutex;
  std::condition_variable changed;
  std::list<Job> jobs;
  std::list<Handler> handlers;
  std::once_flag handler_thread_started;
};

Scheduler& scheduler() { return global<Scheduler>(); }
amd_signal_t& abi(hsa_signal_t signal) { return object<Signal>(signal).abi; }

uint64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Runs jobs until all are finished or blocked. The caller holds the scheduler's mutex.
void run_jobs() {
  auto& jobs = scheduler().jobs;
  for (size_t before = 0; before != jobs.size();) {
    before = jobs.size();
    jobs.remove_if([](Job& job) { return job(); });
    if (jobs.size() != before) scheduler().changed.notify_all();
  }
}

void announce_change() {
  std::lock_guard lock(scheduler().mutex);
  run_jobs();
  scheduler().changed.notify_all();
}

void wait_for_change(std::unique_lock<std::mutex>& lock, uint64_t nanoseconds) {
  scheduler().changed.wait_for(lock, std::chrono::nanoseconds(nanoseconds));
  run_jobs();
}

// Handlers get a thread of their own because they re-enter HIP, which takes locks and may block.
[[noreturn]] void run_handlers() {
  auto& handlers = scheduler().handlers;
  std::unique_lock lock(scheduler().mutex);
  for (;;) {
    hsa_signal_value_t value = 0;
    const auto ready = std::find_if(handlers.begin(), handlers.end(), [&](const Handler& h) {
      return satisfies(value = hsa_signal_load_relaxed(h.signal), h.condition, h.operand);
    });
    if (ready == handlers.end()) {
      wait_for_change(lock, poll_nanoseconds);
      continue;
    }
    lock.unlock();
    const bool keep = ready->call(value, ready->argument);
    lock.lock();
    if (keep) handlers.push_back(*ready);
    handlers.erase(ready);
  }
}

}  // namespace

void nullgpu::submit(Job job) {
  std::lock_guard lock(scheduler().mutex);
  scheduler().jobs.push_back(std::move(job));
  run_jobs();
}

void nullgpu::complete(hsa_signal_t signal) {
  if (!signal.handle) return;
  abi(signal).start_ts = now();
  abi(signal).end_ts = abi(signal).start_ts + 1;
  __atomic_fetch_sub(&abi(signal).value, 1, __ATOMIC_SEQ_CST);
}

hsa_signal_t nullgpu::create_doorbell(std::function<void(uint64_t)> on_ring) {
  return {address_of(new Signal{{}, std::move(on_ring)})};
}

bool nullgpu::satisfies(hsa_signal_value_t value, hsa_signal_condition_t condition,
                        hsa_signal_value_t operand) {
  switch (condition) {
    case HSA_SIGNAL_CONDITION_EQ:
      return value == operand;
    case HSA_SIGNAL_CONDITION_NE:
      return value != operand;
    case HSA_SIGNAL_CONDITION_LT:
      return value < operand;
    default:
      return value >= operand;
  }
}

extern "C" hsa_status_t hsa_signal_create(hsa_signal_value_t value, uint32_t, const hsa_agent_t*,
                                          hsa_signal_t* signal) {
  *signal = {address_of(new Signal)};
  abi(*signal).kind = AMD_SIGNAL_KIND_USER;
  abi(*signal).value = value;
  return HSA_STATUS_SUCCESS;
}

extern "C" hsa_status_t hsa_amd_signal_create(hsa_signal_value_t value, uint32_t, const hsa_agent_t*,
                                              uint64_t, hsa_signal_t* signal) {
  return hsa_signal_create(value, 0, nullptr, signal);
}

// The signal's storage is kept, since a pending job or handler may still read it.
extern "C" hsa_status_t hsa_signal_destroy(hsa_signal_t signal) {
  if (signal.handle) object<Signal>(signal).on_ring = nullptr;
  return HSA_STATUS_SUCCESS;
}

extern "C" hsa_signal_value_t hsa_signal_load_relaxed(hsa_signal_t signal) {
  return __atomic_load_n(&abi(signal).value, __ATOMIC_SEQ_CST);
}

extern "C" void hsa_signal_silent_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  __atomic_store_n(&abi(signal).value, value, __ATOMIC_SEQ_CST);
}

extern "C" void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value) {
  hsa_signal_silent_store_relaxed(signal, value);
  if (const auto& on_ring = object<Signal>(signal).on_ring) on_ring(value);
  announce_change();
}

extern "C" void hsa_signal_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  hsa_signal_store_screlease(signal, value);
}

extern "C" void hsa_signal_add_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  __atomic_fetch_add(&abi(signal).value, value, __ATOMIC_SEQ_CST);
  announce_change();
}

extern "C" void hsa_signal_subtract_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  hsa_signal_add_relaxed(signal, -value);
}

extern "C" hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal, hsa_signal_condition_t condition,
                                                        hsa_signal_value_t operand, uint64_t timeout,
                                                        uint32_t) {
  const uint64_t start = now();
  std::unique_lock lock(scheduler().mutex);
  for (;;) {
    const hsa_signal_value_t value = hsa_signal_load_relaxed(signal);
    const uint64_t waited = now() - start;
    if (satisfies(value, condition, operand) || waited >= timeout) return value;
    wait_for_change(lock, std::min(timeout - waited, poll_nanoseconds));
  }
}

extern "C" hsa_status_t hsa_amd_signal_value_pointer(hsa_signal_t signal, volatile hsa_signal_value_t** out) {
  return reply(out, &abi(signal).value);
}

extern "C" hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t condition,
                                                     hsa_signal_value_t operand, hsa_amd_signal_handler call,
                                                     void* argument) {
  std::call_once(scheduler().handler_thread_started, [] { std::thread(run_handlers).detach(); });
  std::lock_guard lock(scheduler().mutex);
  scheduler().handlers.push_back({signal, condition, operand, call, argument});
  scheduler().changed.notify_all();
  return HSA_STATUS_SUCCESS;
}

// Timestamps are always recorded. They keep events in order but measure nothing.
extern "C" hsa_status_t hsa_amd_profiling_async_copy_enable(bool) { return HSA_STATUS_SUCCESS; }
extern "C" hsa_status_t hsa_amd_profiling_set_profiler_enabled(hsa_queue_t*, int) {
  return HSA_STATUS_SUCCESS;
}

extern "C" hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t, hsa_signal_t signal,
                                                            hsa_amd_profiling_dispatch_time_t* time) {
  return reply(time, hsa_amd_profiling_dispatch_time_t{abi(signal).start_ts, abi(signal).end_ts});
}

extern "C" hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal,
                                                              hsa_amd_profiling_async_copy_time_t* time) {
  return reply(time, hsa_amd_profiling_async_copy_time_t{abi(signal).start_ts, abi(signal).end_ts});
}
