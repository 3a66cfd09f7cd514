// rockpack-probe JOB REPORT: takes the steps in JOB, and records each in REPORT at once, so that the
// report shows where a crash or a hang came. core/verify/probe_run.h describes both files.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <optional>

#include "runtime/probe/runtime.h"

namespace rockpack::probe {
namespace {

class Probe {
 public:
  explicit Probe(const char* report) : report_(report, std::ios::binary) {}

  void run(std::istream& job) {
    report("started", "", "");
    for (const char* name : {"LD_PRELOAD", "LD_AUDIT", "HSA_OVERRIDE_GFX_VERSION"})
      if (const char* value = std::getenv(name); value != nullptr && *value != '\0')
        report("altered", name, "");
    for (const std::string& file : mapped_files()) report("preloaded", file, "");

    for (std::string verb, subject; std::getline(job, verb, '\0') && std::getline(job, subject, '\0');) {
      report("begin", subject, "");
      try {
        take_step(verb, subject);
        report("done", subject, "");
      } catch (const std::exception& error) {
        report("failed", subject, error.what());
      }
    }
    for (const std::string& file : mapped_files()) report("mapped", file, "");
    report("finished", "", "");
  }

 private:
  void report(const std::string& event, const std::string& subject, const std::string& text) {
    // If a library forks while it loads, the child must not write to the report.
    if (getpid() != process_) _exit(0);
    report_ << event << '\0' << subject << '\0' << text << '\0' << std::flush;
  }

  Runtime& runtime() {
    if (!runtime_) throw std::runtime_error("the runtime did not load");
    return *runtime_;
  }

  void list_devices() {
    report("version", runtime().version(), "");
    for (int index = 0, count = runtime().device_count(); index < count; ++index) {
      const Device device = runtime().describe(index);
      report("device", device.target, device.name);
    }
  }

  void take_step(const std::string& verb, const std::string& subject) {
    if (verb == "open" || verb == "share" || verb == "lazy") {
      const Library opened(subject,
                           (verb == "open" ? RTLD_NOW : RTLD_LAZY) | (verb == "share" ? RTLD_GLOBAL : 0));
    } else if (verb == "hip" || verb == "cuda") {
      runtime_.emplace(verb == "hip" ? Runtime::Platform::amd : Runtime::Platform::nvidia, subject);
    } else if (verb == "devices") {
      list_devices();
    } else if (verb == "select") {
      runtime().select(std::stoi(subject));
    } else if (verb == "kernel") {
      runtime().run_kernel();
    } else if (verb == "code") {
      runtime().load_code_object(read_whole_file(subject));
    } else {
      throw std::runtime_error("this probe is from another release of rockpack: it has no step " + verb);
    }
  }

  std::ofstream report_;
  pid_t process_ = getpid();
  std::optional<Runtime> runtime_;
};

}  // namespace
}  // namespace rockpack::probe

int main(int count, char** words) {
  if (count != 3) {
    std::fputs("This program is a part of 'rockpack verify'.\n", stderr);
    return 2;
  }
  std::ifstream job(words[1], std::ios::binary);
  if (!job) {
    std::perror(words[1]);
    return 1;
  }
  rockpack::probe::Probe(words[2]).run(job);
  // Skip destructors: a crash in them may come only from having all these libraries in one process.
  std::fflush(nullptr);
  _exit(0);
}
