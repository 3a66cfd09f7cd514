// Lets a test name the GPU with NULLGPU_TARGET alone.
#include "runtime/nullgpu/target.h"

namespace nullgpu {
namespace {

// Facts from LLVM's "User Guide for AMDGPU Backend".
enum : uint32_t { gfx9 = 0x51, gfx10_1, gfx10_3, gfx11, gfx12 = 0x59, gfx9_4 = 0x5f };
enum : uint32_t { has_xnack = 1, has_sramecc = 2, has_both = 3 };
constexpr struct {
  const char* name;
  uint32_t mach, generic_mach, features;
} processors[] = {
    {"gfx803", 0x2a, 0, 0},
    {"gfx900", 0x2c, gfx9, has_xnack},
    {"gfx902", 0x2d, gfx9, has_xnack},
    {"gfx906", 0x2f, gfx9, has_both},
    {"gfx908", 0x30, 0, has_both},
    {"gfx90a", 0x3f, 0, has_both},
    {"gfx90c", 0x32, gfx9, has_xnack},
    {"gfx940", 0x40, 0, has_both},
    {"gfx941", 0x4b, 0, has_both},
    {"gfx942", 0x4c, gfx9_4, has_both},
    {"gfx950", 0x4f, gfx9_4, has_both},
    {"gfx1010", 0x33, gfx10_1, has_xnack},
    {"gfx1011", 0x34, gfx10_1, has_xnack},
    {"gfx1012", 0x35, gfx10_1, has_xnack},
    {"gfx1030", 0x36, gfx10_3, 0},
    {"gfx1031", 0x37, gfx10_3, 0},
    {"gfx1032", 0x38, gfx10_3, 0},
    {"gfx1033", 0x39, gfx10_3, 0},
    {"gfx1034", 0x3e, gfx10_3, 0},
    {"gfx1035", 0x3d, gfx10_3, 0},
    {"gfx1036", 0x45, gfx10_3, 0},
    {"gfx1100", 0x41, gfx11, 0},
    {"gfx1101", 0x46, gfx11, 0},
    {"gfx1102", 0x47, gfx11, 0},
    {"gfx1103", 0x44, gfx11, 0},
    {"gfx1150", 0x43, gfx11, 0},
    {"gfx1151", 0x4a, gfx11, 0},
    {"gfx1152", 0x55, gfx11, 0},
    {"gfx1200", 0x48, gfx12, 0},
    {"gfx1201", 0x4e, gfx12, 0},
};

}  // namespace

const Target* known_target(const std::string& id) {
  for (const auto& processor : processors) {
    Target target = parse_target(id, {processor.mach, processor.generic_mach});
    if (target.processor != processor.name) continue;
    if (processor.features & has_sramecc && target.sramecc == Feature::unsupported)
      target.sramecc = Feature::on;
    if (processor.features & has_xnack && target.xnack == Feature::unsupported) target.xnack = Feature::off;
    return new Target(target);
  }
  return nullptr;
}

}  // namespace nullgpu
