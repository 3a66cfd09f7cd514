#include "base/supervisor.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <string_view>

namespace rockpack {
namespace {

constexpr int socket_descriptor = 3;
constexpr int step_ms = 10;
// How long a program has between SIGTERM and SIGKILL, in steps. srun and container clients need a moment to
// pass SIGTERM on to work that runs elsewhere.
constexpr int grace_steps = 100;
// How long to keep killing descendants, in steps. A process that is stuck in a GPU driver survives even
// SIGKILL, and must not hold us up for ever.
constexpr int kill_steps = 500;

void report(SupervisorReport message) { send(socket_descriptor, &message, sizeof message, MSG_NOSIGNAL); }

[[noreturn]] void fail_to_start() {
  report({.start_error = errno});
  _exit(127);
}

pid_t leading_number(std::string_view text) {
  pid_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

// /proc/PID/stat begins "PID (name) S PARENT", and the name may hold anything.
pid_t parent_of(int proc, const char* process) {
  std::array<char, 256> bytes;
  const int folder = openat(proc, process, O_RDONLY | O_DIRECTORY);
  const int file = openat(folder, "stat", O_RDONLY);
  const ssize_t count = read(file, bytes.data(), bytes.size());
  close(file);
  close(folder);
  const std::string_view text(bytes.data(), count < 0 ? 0 : count);
  const size_t name_end = text.rfind(')');
  if (name_end == text.npos || name_end + 4 >= text.size()) return 0;
  return leading_number(text.substr(name_end + 4));
}

// Calls `visit(number, name)` for each entry of the folder whose name is a positive number. It uses the raw
// system call because opendir allocates, which is not safe after a fork.
template <class Visit>
void for_each_number(int folder, Visit visit) {
  alignas(dirent64) std::array<char, 8192> entries;
  for (long size = 0; (size = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      if (const int number = leading_number(entry->d_name); number > 0) visit(number, entry->d_name);
      at += entry->d_reclen;
    }
  }
}

void kill_children() {
  const int proc = open("/proc", O_RDONLY | O_DIRECTORY);
  for_each_number(proc, [&](pid_t process, const char* name) {
    if (parent_of(proc, name) == getpid()) kill(process, SIGKILL);
  });
  close(proc);
}

struct Tree {
  pid_t program = 0;
  bool program_ended = false;

  // Collects the children that have ended, and reports the program's status if it is among them. Returns
  // whether any child is left.
  bool reap() {
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
      if (child != program) continue;
      program_ended = true;
      report({.wait_status = status});
    }
    return child == 0;
  }
};

[[noreturn]] void become_program(const SupervisorJob& job) {
  setpgid(0, 0);
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (job.folder == nullptr || chdir(job.folder) == 0) execve(job.path, job.arguments, job.environment);
  fail_to_start();
}

// The supervisor has all of rockpack's memory mapped, and fork would copy its page tables a second time.
pid_t start_program(const SupervisorJob& job) {
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)
  const pid_t program = vfork();
  if (program == 0) become_program(job);
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)
  return program;
}

// Makes /dev/null, the two outputs and the socket descriptors 0 to 3, and closes all others.
void keep_only_own_descriptors(const SupervisorJob& job) {
  std::array<int, 4> kept = {open("/dev/null", O_RDONLY), job.output, job.errors, job.socket};
  // The descriptors are moved to high numbers first, since one may have the number that another is to get.
  for (int& descriptor : kept) descriptor = fcntl(descriptor, F_DUPFD, kept.size());
  for (int number = 0; const int descriptor : kept) dup2(descriptor, number++);
  fcntl(socket_descriptor, F_SETFD, FD_CLOEXEC);
  // glibc has closefrom only since 2.34, so the open descriptors are listed from /proc. Closing one first
  // makes sure that a descriptor is free for that folder.
  close(socket_descriptor + 1);
  const int open_ones = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
  for_each_number(open_ones, [&](int descriptor, const char*) {
    if (descriptor > socket_descriptor && descriptor != open_ones) close(descriptor);
  });
  close(open_ones);
}

}  // namespace

void supervise(const SupervisorJob& job) {
  keep_only_own_descriptors(job);
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  const int child_ended = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);

  Tree tree{.program = start_program(job)};
  if (tree.program < 0) fail_to_start();

  // Wait until the program ends, or rockpack closes the socket.
  std::array<pollfd, 2> events = {{{socket_descriptor, POLLIN}, {child_ended, POLLIN}}};
  while (tree.reap() && !tree.program_ended && events[0].revents == 0) {
    poll(events.data(), events.size(), -1);
    signalfd_siginfo ignored;
    while (read(child_ended, &ignored, sizeof ignored) > 0) continue;
  }
  // Ask the program's group to stop, then force it, and last kill whatever has left the group.
  if (!tree.program_ended) kill(-tree.program, SIGTERM);
  for (int step = 0; step < grace_steps && tree.reap() && !tree.program_ended; ++step)
    poll(nullptr, 0, step_ms);
  if (!tree.program_ended) kill(-tree.program, SIGKILL);
  for (int step = 0; step < kill_steps && tree.reap(); ++step) {
    kill_children();
    poll(nullptr, 0, step_ms);
  }
  _exit(0);
}

}  // namespace rockpack
