// The process that stands between rockpack and a program that it runs, and makes sure that none of the
// program's descendants outlives it.
//
// Killing a process group is not enough, because any member can leave the group. So the supervisor makes
// itself a subreaper, which means that the kernel makes it the parent of every orphan below it, and then
// kills its children until it has none. It does that when the program ends, and when its socket closes, which
// also happens if rockpack is killed.
#pragma once

namespace rockpack {

struct SupervisorJob {
  const char* path = nullptr;
  char* const* arguments = nullptr;
  char* const* environment = nullptr;
  const char* folder = nullptr;  // Null to stay where we are.
  int output = -1;
  int errors = -1;
  int socket = -1;
};

// What the supervisor sends back over the socket. A program that fails to start causes two reports, and only
// the first one counts.
struct SupervisorReport {
  int start_error = 0;  // An errno, if the program did not start.
  int wait_status = 0;
};

// The supervisor's main function. It runs right after a fork of a threaded process, where another thread may
// have held any lock, so it allocates nothing and takes no lock.
[[noreturn]] void supervise(const SupervisorJob& job);

}  // namespace rockpack
