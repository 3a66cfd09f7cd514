#include "target.h"

#include <cstdlib>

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

std::string suffix(const std::string& name, Feature setting) {
  return setting == Feature::unsupported ? "" : ':' + name + (setting == Feature::on ? '+' : '-');
}

// Removes ":name+" or ":name-" from `text`. A device has each feature either on or off.
Feature take_feature(std::string& text, const std::string& name, Feature fallback) {
  for (Feature setting : {Feature::on, Feature::off}) {
    const size_t at = text.find(suffix(name, setting));
    if (at == std::string::npos) continue;
    text.erase(at, name.size() + 2);
    return setting;
  }
  return fallback;
}

const Target* parse(const char* text) {
  if (!text) return nullptr;
  for (const auto& processor : processors) {
    std::string rest = text;
    Feature sramecc = Feature::unsupported, xnack = Feature::unsupported;
    if (processor.features & has_sramecc) sramecc = take_feature(rest, "sramecc", Feature::on);
    if (processor.features & has_xnack) xnack = take_feature(rest, "xnack", Feature::off);
    if (rest == processor.name)
      return new Target{rest, processor.mach, processor.generic_mach, sramecc, xnack};
  }
  return nullptr;
}

}  // namespace

std::string Target::id() const { return processor + suffix("sramecc", sramecc) + suffix("xnack", xnack); }

bool Target::accepts(uint32_t e_flags, int code_object_version) const {
  const uint32_t code_mach = e_flags & 0xff;
  if (code_mach != mach && !(generic_mach && code_mach == generic_mach)) return false;
  // Code object v3 has one on/off bit per feature; later versions have a two-bit Feature.
  auto matches = [&](Feature device, int v3_bit, int v4_shift) {
    if (code_object_version == 3) return bool(e_flags >> v3_bit & 1) == (device == Feature::on);
    const auto wanted = Feature(e_flags >> v4_shift & 3);
    return wanted == Feature::unsupported || wanted == Feature::any || wanted == device;
  };
  return matches(xnack, 8, 8) && matches(sramecc, 9, 10);
}

const Target* gpu_target() {
  static const Target* target = parse(std::getenv("NULLGPU_TARGET"));
  return target;
}

}  // namespace nullgpu
