#include "base/interrupt.h"

#include <atomic>
#include <csignal>

#include "base/error.h"

namespace rockpack {
namespace {

std::atomic<int> received{0};

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { received = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // nohup asks for SIGHUP to stay ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  // With SIGXFSZ ignored, a write past the file size limit fails as on a full disk, instead of killing us.
  std::signal(SIGXFSZ, SIG_IGN);
}

int pending_interrupt() { return received; }

void throw_if_interrupted() {
  if (received != 0) throw Error("interrupted");
}

}  // namespace rockpack
