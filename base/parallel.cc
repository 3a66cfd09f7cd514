// oneTBB synchronizes its threads inside a library that ThreadSanitizer cannot see into, which would lead to
// false reports of races. So each hand-over between threads also goes through a mutex, which ThreadSanitizer
// does see. These mutexes are hardly ever contended.
#include "base/parallel.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

namespace rockpack {
namespace {

struct Threads {
  explicit Threads(unsigned jobs)
      : count(jobs != 0 ? static_cast<int>(jobs) : tbb::info::default_concurrency()),
        limit(tbb::global_control::max_allowed_parallelism, count),
        arena(count) {}

  int count;
  tbb::global_control limit;
  tbb::task_arena arena;
};

std::unique_ptr<Threads>& threads() {
  static auto current = std::make_unique<Threads>(0);
  return current;
}

// The isolation keeps a waiting thread from stealing tasks of an outer loop. Such a task might need a lock
// that this very thread holds, and would deadlock.
void run_on_threads(const std::function<void()>& start) {
  // If the arena is full, one of its threads runs `start` in the caller's place.
  std::mutex hand_over;
  {
    const std::lock_guard given(hand_over);
  }
  threads()->arena.execute([&] {
    const std::lock_guard taken(hand_over);
    tbb::this_task_arena::isolate(start);
  });
  const std::lock_guard returned(hand_over);
}

// Hands out indexes in rising order, so that a caller can put its longest work first.
class Loop {
 public:
  Loop(size_t count, const std::function<void(size_t)>& work) : work_(work), end_(count) {}

  std::optional<size_t> claim() {
    const std::lock_guard lock(mutex_);
    return next_ < end_ ? std::optional(next_++) : std::nullopt;
  }

  void work_from(std::optional<size_t> index) {
    for (; index; index = claim()) {
      try {
        work_(*index);
      } catch (...) {
        // Lowering `end_` stops later indexes from starting, and lets only an earlier failure replace this
        // one.
        const std::lock_guard lock(mutex_);
        if (*index < end_) failure_ = std::current_exception();
        end_ = std::min(end_, *index);
      }
    }
  }

  void throw_failure() {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const std::function<void(size_t)>& work_;
  std::mutex mutex_;
  size_t next_ = 0;
  size_t end_;
  std::exception_ptr failure_;
};

}  // namespace

void limit_jobs(unsigned jobs) {
  threads().reset();
  threads() = std::make_unique<Threads>(jobs);
}

unsigned job_count() { return threads()->count; }

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  Loop loop(count, work);
  // The caller takes index 0, so that the other threads can join any loop or pipeline nested in it.
  const std::optional<size_t> first = loop.claim();
  run_on_threads([&] {
    tbb::task_group group;
    for (size_t i = 1; i < std::min<size_t>(count, job_count()); ++i)
      group.run([&] { loop.work_from(loop.claim()); });
    group.run_and_wait([&] { loop.work_from(first); });
  });
  loop.throw_failure();
}

void for_on_own_threads(size_t count, size_t threads, const std::function<void(size_t)>& work) {
  Loop loop(count, work);
  std::vector<std::jthread> running(std::min(threads, count));
  for (std::jthread& thread : running) thread = std::jthread([&] { loop.work_from(loop.claim()); });
  running.clear();
  loop.throw_failure();
}

void run_pipeline(size_t count, size_t slots, const std::vector<PipelineStage>& stages) {
  std::vector<std::mutex> slot_mutexes(slots);
  std::vector<std::mutex> stage_mutexes(stages.size());
  const auto hand_over_slots = [&] {
    for (std::mutex& mutex : slot_mutexes) const std::lock_guard lock(mutex);
  };

  size_t next = 0;
  auto chain =
      tbb::make_filter<void, size_t>(tbb::filter_mode::serial_in_order, [&](tbb::flow_control& flow) {
        if (next == count) flow.stop();
        return next == count ? count : next++;
      });
  for (size_t i = 0; i < stages.size(); ++i) {
    const bool ordered = stages[i].ordered;
    const auto mode = ordered ? tbb::filter_mode::serial_in_order : tbb::filter_mode::parallel;
    chain = chain & tbb::make_filter<size_t, size_t>(mode, [&, i, ordered](size_t item) {
              const std::lock_guard slot(slot_mutexes[item % slots]);
              const auto turn = ordered ? std::unique_lock(stage_mutexes[i]) : std::unique_lock<std::mutex>();
              stages[i].work(item);
              return item;
            });
  }
  const auto whole = chain & tbb::make_filter<size_t, void>(tbb::filter_mode::serial_in_order, [](size_t) {});

  hand_over_slots();
  std::exception_ptr failure;
  try {
    run_on_threads([&] { tbb::parallel_pipeline(slots, whole); });
  } catch (...) {
    failure = std::current_exception();
  }
  hand_over_slots();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rockpack
