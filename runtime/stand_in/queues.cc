// The queues, and the thread that serves them. A runtime announces work by ringing a doorbell, which is a
// plain store to memory that the stand-in cannot intercept, so the thread polls.
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <map>
#include <mutex>

#include "runtime/stand_in/stand_in.h"

namespace rockpack::stand_in {
namespace {

struct Queues {
  std::mutex mutex;
  std::map<u32, Queue> list;
  bool is_served = false;
};

// It looks less often the longer there has been no work, down to once a millisecond.
void* serve(void*) {
  // By default the kernel adds 50 microseconds to each sleep, and so to each wait for the GPU.
  prctl(PR_SET_TIMERSLACK, 1000);
  for (unsigned pause = 0;; pause = std::min(pause + 1, 1000U)) {
    if (serve_each_once()) pause = 0;
    usleep(pause);
  }
}

// The thread starts with all signals blocked, so that it never takes one that is meant for the program.
void start_thread() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, serve, nullptr) != 0) stop("a thread, which this machine refuses");
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

bool serve_each_once() {
  constexpr int longest_turn = 64;
  auto& queues = the<Queues>();
  const std::lock_guard lock(queues.mutex);
  bool has_progress = false;
  for (const auto& [id, queue] : queues.list)
    for (int turn = 0; turn < longest_turn && !queue.is_paused && queue.step(queue); ++turn)
      has_progress = true;
  return has_progress;
}

int create_queue(kfd::CreateQueue& request) {
  constexpr u32 doorbells = 1024;
  const Gpu* gpu = gpu_with_id(request.gpu_id);
  if (gpu == nullptr) return EINVAL;
  if (request.type < kfd::sdma || request.type > kfd::sdma_by_engine)
    return lacks("queues of type " + std::to_string(request.type));
  auto& queues = the<Queues>();
  const std::lock_guard lock(queues.mutex);
  if (!queues.is_served) {
    start_thread();
    wait_for_threads_at_exit();
  }
  queues.is_served = true;
  for (request.id = 0; queues.list.contains(request.id);) ++request.id;
  request.doorbell_offset = doorbell_offset + request.id % doorbells * sizeof(u64);
  queues.list[request.id] = {gpu,
                             request.type == kfd::aql ? step_aql : step_sdma,
                             request.ring,
                             request.ring_size,
                             request.read_pointer,
                             request.write_pointer};
  return 0;
}

int update_queue(const kfd::UpdateQueue& request) {
  auto& queues = the<Queues>();
  const std::lock_guard lock(queues.mutex);
  if (!queues.list.contains(request.id)) return EINVAL;
  Queue& queue = queues.list[request.id];
  queue.is_paused = request.ring == 0 || (request.percentage & 0xff) == 0;
  if (queue.is_paused) return 0;
  queue.ring = request.ring;
  queue.ring_size = request.ring_size;
  return 0;
}

int destroy_queue(u32 id) {
  auto& queues = the<Queues>();
  const std::lock_guard lock(queues.mutex);
  return queues.list.erase(id) > 0 ? 0 : EINVAL;
}

}  // namespace rockpack::stand_in
