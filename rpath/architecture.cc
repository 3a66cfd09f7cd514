#include "rpath/constants.h"
#include "rpath/elf_info.h"

namespace rockpack {
namespace {

struct Architecture {
  const char* name;
  uint16_t machine;
  bool is_64bit;
  bool little_endian = true;
  uint32_t flags = 0;
};

constexpr Architecture architectures[] = {
    {"x86_64", EM_X86_64, true},         {"i686", EM_386, false},
    {"aarch64", EM_AARCH64, true},       {"armv7l", EM_ARM, false, true, EF_ARM_ABI_FLOAT_HARD},
    {"ppc64le", EM_PPC64, true},         {"ppc64", EM_PPC64, true, false},
    {"s390x", EM_S390, true, false},     {"riscv64", EM_RISCV, true},
    {"loongarch64", EM_LOONGARCH, true},
};

const Architecture* find_architecture(const ElfInfo& elf) {
  for (const Architecture& each : architectures) {
    if (each.machine == elf.machine && each.is_64bit == elf.is_64bit &&
        each.little_endian == elf.little_endian && (elf.flags & each.flags) == each.flags)
      return &each;
  }
  return nullptr;
}

}  // namespace

bool same_architecture(const ElfInfo& one, const ElfInfo& other) {
  return one.machine == other.machine && one.is_64bit == other.is_64bit &&
         one.little_endian == other.little_endian;
}

bool has_known_architecture(const ElfInfo& elf) { return find_architecture(elf) != nullptr; }

std::string architecture_name(const ElfInfo& elf) {
  if (const Architecture* known = find_architecture(elf)) return known->name;
  return elf.machine == EM_X86_64 ? "x32" : "machine " + std::to_string(elf.machine);
}

bool is_32bit_form_of(const ElfInfo& elf, const std::string& architecture) {
  return (elf.machine == EM_386 && architecture == "x86_64") ||
         (elf.machine == EM_ARM && architecture == "aarch64");
}

}  // namespace rockpack
