// The probe as a library that is preloaded into other programs. Besides the file hooks, it reports their
// crashes and the hidden files that the loader gave them, and can take a job's steps in their process.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <cstdlib>

#include "runtime/probe/crashes.h"
#include "runtime/probe/file_hooks.h"
#include "runtime/probe/protocol.h"
#include "runtime/probe/report.h"
#include "runtime/probe/steps.h"

namespace rockpack::probe {
namespace {

// A child of vfork shares its parent's memory and runs no fork handler, so it can be recognized by a process
// id that differs from this.
pid_t own_process = 0;

// The dynamic loader opens files without passing through the hooks. So a hidden library that Landlock did not
// stop can only be found afterwards, among those that are loaded.
void report_hidden_libraries() {
  if (getpid() != own_process) return;
  dl_iterate_phdr(
      [](dl_phdr_info* file, size_t, void*) {
        if (const RealPath path = RealPath::of_loaded(file->dlpi_name); is_hidden(path))
          report("hidden", path.text());
        return 0;
      },
      nullptr);
}

[[gnu::constructor]] void start() {
  own_process = getpid();
  pthread_atfork(nullptr, nullptr, [] { own_process = getpid(); });
  report_crashes();
  report_hidden_libraries();
}

[[gnu::destructor]] void end() { report_hidden_libraries(); }

Steps& job() {
  static auto* const steps = new Steps(std::getenv(job_variable));
  return *steps;
}

bool has_job(const std::string& place) {
  const char* given = std::getenv(job_place_variable);
  return given != nullptr && given == place + " " + std::to_string(getpid());
}

using Main = int (*)(int, char**, char**);
Main programs_main = nullptr;

// Takes the place of the program's main(). The process ends without running destructors, since those may rely
// on main() having run.
int main_with_job(int count, char** words, char** variables) {
  if (has_job("after"))
    if (const int status = programs_main(count, words, variables); status != 0) return status;
  job().advance();
  job().exit();
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

[[gnu::visibility("default")]] int __libc_start_main(Main main, int count, char** words, void* init,
                                                     void* fini, void* loaders_fini, void* stack_end) {
  programs_main = main;
  const auto next = reinterpret_cast<decltype(&__libc_start_main)>(dlsym(RTLD_NEXT, "__libc_start_main"));
  return next(has_job("instead") || has_job("after") ? main_with_job : main, count, words, init, fini,
              loaders_fini, stack_end);
}

// core/verify/data/import_modules.py calls this by importing the library as an extension module. Every Python
// can do that, whereas some are built without ctypes.
[[gnu::visibility("default")]] void* PyInit_rockpack_steps() {
  job().advance();
  return nullptr;
}

[[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  static const auto next = reinterpret_cast<int (*)(void*)>(dlsym(RTLD_NEXT, "dlclose"));
  report_hidden_libraries();
  return next(handle);
}

[[gnu::visibility("default")]] void _exit(int status) {
  report_hidden_libraries();
  for (;;) syscall(SYS_exit_group, status);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace rockpack::probe
