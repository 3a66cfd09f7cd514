#include <elf.h>

#include "rpath/elf_info.h"

namespace rockpack {

bool same_architecture(const ElfInfo& one, const ElfInfo& other) {
  return one.machine == other.machine && one.is_64bit == other.is_64bit &&
         one.little_endian == other.little_endian;
}

std::string architecture_name(const ElfInfo& elf) {
  switch (elf.machine) {
    case EM_X86_64:
      return elf.is_64bit ? "x86_64" : "x32";
    case EM_AARCH64:
      return "aarch64";
    case EM_386:
      return "i686";
    case EM_PPC64:
      return elf.little_endian ? "ppc64le" : "ppc64";
    case EM_S390:
      return "s390x";
    case EM_RISCV:
      return "riscv64";
    default:
      return "machine " + std::to_string(elf.machine);
  }
}

}  // namespace rockpack
