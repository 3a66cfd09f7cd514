// One libFuzzer program for all targets. FUZZ_TARGET chooses which.
#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <map>

#include "base/error.h"
#include "tests/fuzz/targets.h"

namespace rockpack::fuzz {
namespace {

using Target = void (*)(const std::string&);

Target chosen_target() {
  const std::map<std::string, Target> targets{{"elf", fuzz_elf},
                                              {"bundle", fuzz_bundle},
                                              {"code_file", fuzz_code_file},
                                              {"kpack", fuzz_kpack},
                                              {"zip", fuzz_zip},
                                              {"version", fuzz_version},
                                              {"metadata", fuzz_metadata},
                                              {"index_page", fuzz_index_page}};
  const char* name = std::getenv("FUZZ_TARGET");
  require(name != nullptr && targets.contains(name), "FUZZ_TARGET names a target");
  return targets.at(name);
}

}  // namespace

void may_refuse(const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    require(!error.diagnostics().at(0).message.empty(), "a refusal says why");
  }
}

void require(bool holds, const char* promise) {
  if (holds) return;
  fmt::print(stderr, "broken promise: {}\n", promise);
  std::abort();
}

}  // namespace rockpack::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto target = rockpack::fuzz::chosen_target();
  rockpack::fuzz::may_refuse([&] { target(std::string(reinterpret_cast<const char*>(data), size)); });
  return 0;
}
