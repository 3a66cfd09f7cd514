// The process that stands between rockpack and a program that it runs.
//
// A process group does not hold a tree together: any member can leave it. So the supervisor makes itself the
// subreaper, which hands it every orphan below it, and kills its children until it has none. It does that
// when the program ends, and when its socket closes, which also happens if rockpack is killed.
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

// Sent over the socket. Only the first one counts.
struct SupervisorReport {
  int start_error = 0;  // An errno, if the program did not start.
  int wait_status = 0;
};

// For a fresh fork of a threaded process: allocates nothing and takes no lock.
[[noreturn]] void supervise(const SupervisorJob& job);

}  // namespace rockpack
