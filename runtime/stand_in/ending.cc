// Lets the runtime's threads finish their work before the program's destructors run.
//
// HSA's event thread frees HIP's finished commands, and HIP's destructors do not wait for it. Checks keep
// every core busy, so that thread can still be at work when a sound program exits. It would then crash on
// what the destructors have freed, and the package would be blamed.
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>

#include "runtime/stand_in/stand_in.h"

namespace rockpack::stand_in {
namespace {

// A thread of the program's own may never stop, and must not keep it from exiting.
constexpr std::chrono::seconds longest_wait(1);

struct Waiters {
  const pid_t process = getpid();
  std::mutex mutex;
  std::set<long> threads;
};

// A thread that has been woken counts as running, even if it has no core yet. Its state follows the last
// parenthesis, which ends its name.
bool is_running(long thread) {
  FILE* file = std::fopen(("/proc/self/task/" + std::to_string(thread) + "/stat").c_str(), "re");
  if (file == nullptr) return false;
  std::string line(128, '\0');
  line.resize(std::fread(line.data(), 1, line.size(), file));
  std::fclose(file);
  const size_t state = line.rfind(')') + 2;
  return state < line.size() && (line[state] == 'R' || line[state] == 'D');
}

bool has_running_waiter() {
  auto& waiters = the<Waiters>();
  const std::lock_guard lock(waiters.mutex);
  return std::ranges::any_of(waiters.threads,
                             [](long thread) { return thread != syscall(SYS_gettid) && is_running(thread); });
}

void wait_until_idle() {
  // A forked child has none of the threads, and one of them may have held a lock at the moment of the fork.
  if (getpid() != the<Waiters>().process) return;
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  while ((serve_each_once() || has_running_waiter()) && std::chrono::steady_clock::now() < deadline)
    usleep(100);
}

}  // namespace

void note_waiting_thread() {
  auto& waiters = the<Waiters>();
  const std::lock_guard lock(waiters.mutex);
  waiters.threads.insert(syscall(SYS_gettid));
}

void wait_for_threads_at_exit() {
  the<Waiters>();
  std::atexit(wait_until_idle);
}

}  // namespace rockpack::stand_in
