#include "runtime/probe/steps.h"

#include <cstdio>
#include <cstdlib>

#include "runtime/probe/call.h"
#include "runtime/probe/file_hooks.h"
#include "runtime/probe/report.h"

namespace rockpack::probe {
namespace {

// The bits that say how the thread rounds, traps and treats the smallest numbers.
#if defined(__x86_64__)
constexpr uint64_t flush_to_zero = 0x8040;
uint64_t float_mode() {
  uint16_t x87 = 0;
  asm volatile("fnstcw %0" : "=m"(x87));
  return uint64_t{x87} << 32 | (__builtin_ia32_stmxcsr() & ~0x3fU);
}
#else
constexpr uint64_t flush_to_zero = 1 << 24;
uint64_t float_mode() {
  uint64_t control = 0;
#if defined(__aarch64__)
  asm volatile("mrs %0, fpcr" : "=r"(control));
#endif
  return control;
}
#endif

}  // namespace

Steps::Steps(const std::string& job_file) : steps_(read_pairs(job_file)), float_mode_(float_mode()) {
  note_opened_files();
  tell("started");
}

void Steps::advance() {
  if (next_ > 0) note_float_mode(steps_[next_ - 1].second);
  while (next_ < steps_.size()) {
    const auto& [verb, subject] = steps_[next_++];
    if (verb == "import" || verb == "resolve" || verb == "command" || verb == "script") return;
    try {
      take(verb, subject);
      tell("done", subject);
    } catch (const std::exception& error) {
      if (dynamic_cast<const Unfit*>(&error) != nullptr) tell("unfit", subject, error.what());
      if (report("failed", subject, error.what())) continue;
      std::fprintf(stderr, "%s\n", error.what());
      has_unreported_failure_ = true;
      return;
    }
  }
  for (const std::string& file : mapped_files()) tell("mapped", file);
  for (const std::string& file : opened_files()) tell("opened", file);
  tell("finished");
}

void Steps::exit() const {
  std::fflush(nullptr);
  (exits_normally_ ? std::exit : _exit)(has_unreported_failure_ ? 1 : 0);
  std::abort();
}

void Steps::tell(std::string_view event, std::string_view subject, std::string_view text) const {
  // If a library forks while it loads, the child must not write to the report.
  if (getpid() != process_) _exit(0);
  report(event, subject, text);
}

void Steps::note_float_mode(const std::string& subject) {
  const uint64_t changed = float_mode() ^ float_mode_;
  float_mode_ ^= changed;
  if ((changed & flush_to_zero & float_mode_) != 0) {
    tell("float mode", subject, "the smallest numbers become zero");
  } else if (changed != 0) {
    tell("float mode", subject, "results are rounded or trapped in another way");
  }
}

Runtime& Steps::runtime() {
  if (!runtime_) throw std::runtime_error("the runtime did not load");
  return *runtime_;
}

const Library& Steps::library() const {
  if (!library_) throw std::runtime_error("the library did not load");
  return *library_;
}

void Steps::list_devices() {
  tell("version", runtime().version());
  for (int index = 0, count = runtime().device_count(); index < count; ++index) {
    const Device device = runtime().describe(index);
    tell("device", device.target, device.name);
  }
}

// Checks that a host package's loader has found code for the GPU that HIP sees. The loaders of earlier
// releases lack the function to ask, and pass.
void Steps::require_served(const std::string& path) {
  const Library loader(path);
  const std::string gpu = runtime().target().substr(0, runtime().target().find(':'));
  if (loader.has("rockpack1_serves") && !loader.call<bool>("rockpack1_serves", gpu.c_str()))
    throw std::runtime_error("HIP sees a " + gpu + ", and the package's loader has taken no code for it");
}

void Steps::take(const std::string& verb, const std::string& subject) {
  if (verb == "open" || verb == "share" || verb == "lazy") {
    const Library opened(subject,
                         (verb == "open" ? RTLD_NOW : RTLD_LAZY) | (verb == "share" ? RTLD_GLOBAL : 0));
    note_float_mode(subject);
  } else if (verb == "start") {
    // The loader has started the program by now.
  } else if (verb == "exit") {
    exits_normally_ = true;
  } else if (verb == "hip" || verb == "cuda") {
    runtime_.emplace(verb == "hip" ? Runtime::Platform::amd : Runtime::Platform::nvidia, subject);
  } else if (verb == "devices") {
    list_devices();
  } else if (verb == "select") {
    runtime().select(std::stoi(subject));
  } else if (verb == "kernel") {
    runtime().run_kernel();
  } else if (verb == "dispatch") {
    runtime().expect_dispatch_only();
  } else if (verb == "library") {
    library_.emplace(subject);
  } else if (verb == "call") {
    make_call(subject, {runtime(), library(), [&](const std::string& part) { tell("part", part); },
                        [&](const std::string& part) { tell("left out", part); }});
  } else if (verb == "list") {
    list_gpus(subject, library());
  } else if (verb == "program") {
    run_rocminfo(subject);
  } else if (verb == "served") {
    require_served(subject);
  } else if (verb == "restrict") {
    if (const std::string error = Reach().enforce(); !error.empty()) tell("unfit", subject, error);
    _exit(0);
  } else if (verb == "code") {
    runtime().load_code_object(read_whole_file(subject));
  } else {
    throw std::runtime_error("this probe is from another release of rockpack: it has no step " + verb);
  }
}

}  // namespace rockpack::probe
