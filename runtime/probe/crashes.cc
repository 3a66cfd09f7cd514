#include "runtime/probe/crashes.h"

#include <link.h>
#include <unwind.h>

#include <array>
#include <charconv>
#include <csignal>

#include "runtime/probe/report.h"

namespace rockpack::probe {
namespace {

constexpr int most_frames = 40;

int report_if_it_holds(dl_phdr_info* file, size_t, void* wanted) {
  const uintptr_t address = *static_cast<uintptr_t*>(wanted) - file->dlpi_addr;
  for (int i = 0; i < file->dlpi_phnum; ++i) {
    const auto& segment = file->dlpi_phdr[i];
    if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_memsz) continue;
    std::array<char, 24> digits{};
    std::to_chars(digits.begin(), digits.end(), address);
    report("frame", RealPath::of_loaded(file->dlpi_name).text(), digits.data());
    return 1;
  }
  return 0;
}

_Unwind_Reason_Code report_frame(_Unwind_Context* context, void* count) {
  int is_exact = 0;
  uintptr_t address = _Unwind_GetIPInfo(context, &is_exact);
  // A return address may lie just past the end of the function that made the call.
  if (is_exact == 0) --address;
  dl_iterate_phdr(report_if_it_holds, &address);
  return ++*static_cast<int*>(count) < most_frames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// glibc's backtrace() would load libgcc_s, so this uses the unwinder that is linked in.
void on_crash(int number, siginfo_t* cause, void*) {
  std::signal(number, SIG_DFL);
  report("crash");
  // If another process sent the signal, the stack says nothing about the cause.
  if (int count = 0; cause->si_code != SI_USER) _Unwind_Backtrace(report_frame, &count);
  std::raise(number);
}

}  // namespace

void report_crashes() {
  // After a stack overflow the handler needs a stack of its own.
  static std::array<char, 1 << 17> memory;
  const stack_t own{.ss_sp = memory.data(), .ss_size = memory.size()};
  if (stack_t present{}; sigaltstack(nullptr, &present) == 0 && present.ss_flags == SS_DISABLE)
    sigaltstack(&own, nullptr);
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_sigaction = on_crash;
    action.sa_flags = SA_ONSTACK | SA_SIGINFO;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace rockpack::probe
