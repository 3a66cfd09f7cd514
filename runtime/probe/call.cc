#include "runtime/probe/call.h"

#include <cmath>

namespace rockpack::probe {

void Call::expect(const void* memory, const std::vector<float>& expected) const {
  if (runtime.computes()) compare(download<float>(memory, expected.size()), expected);
}

float small_number(size_t place) { return static_cast<float>((place * place + place * 7919) % 1009 % 3) - 1; }

void compare(const std::vector<float>& values, const std::vector<float>& expected) {
  constexpr float tolerance = 0.05F;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::abs(values[i] - expected[i]) < tolerance) continue;
    throw std::runtime_error(
        "value " + std::to_string(i) + " is " + std::to_string(values[i]) + ", and the CPU's is " +
        std::to_string(static_cast<long>(expected[i] + (expected[i] < 0 ? -0.5F : 0.5F))));
  }
}

}  // namespace rockpack::probe
