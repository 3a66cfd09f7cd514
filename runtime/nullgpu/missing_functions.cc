// A function that nullgpu lacks would fall to the real HSA runtime, which is never initialised, and the
// failure would look like the package's. So each such import of the loaded files is pointed at a trap that
// says so.
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "nullgpu.h"

namespace nullgpu {
namespace {

constexpr size_t trap_count = 256;

struct Traps {
  std::vector<std::string> names;
};

template <size_t number>
hsa_status_t trap() {
  report_lack(global<Traps>().names[number]);
  return HSA_STATUS_ERROR;
}

template <size_t... numbers>
constexpr auto make_traps(std::index_sequence<numbers...>) {
  return std::array{&trap<numbers>...};
}

// Zero if they have run out.
uint64_t trap_for(const std::string& name) {
  static constexpr auto traps = make_traps(std::make_index_sequence<trap_count>());
  std::vector<std::string>& names = global<Traps>().names;
  const size_t number = std::ranges::find(names, name) - names.begin();
  if (number == trap_count) return 0;
  if (number == names.size()) names.push_back(name);
  return reinterpret_cast<uint64_t>(traps[number]);
}

// The stand-in needs no HSA runtime, so its own handle finds only its own functions.
bool is_implemented(const char* name) {
  static void* const self = [] {
    Dl_info file{};
    dladdr(reinterpret_cast<void*>(&trap_for), &file);
    return dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }();
  return self == nullptr || dlsym(self, name) != nullptr;
}

void redirect(uint64_t slot, uint64_t function) {
  const uint64_t page = getpagesize();
  if (function != 0 &&
      mprotect(reinterpret_cast<void*>(slot / page * page), page, PROT_READ | PROT_WRITE) == 0)
    *reinterpret_cast<uint64_t*>(slot) = function;
}

void trap_imports(const link_map& file) {
  std::array<uint64_t, DT_NUM> values{};
  for (const Elf64_Dyn* entry = file.l_ld; entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag < DT_NUM) values[entry->d_tag] = entry->d_un.d_val;
  // The loader turns these into addresses, unless the dynamic section is read-only.
  const auto address = [&](int tag) { return values[tag] + (values[tag] < file.l_addr ? file.l_addr : 0); };
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(address(DT_SYMTAB));
  const auto* strings = reinterpret_cast<const char*>(address(DT_STRTAB));
  for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
    for (const Elf64_Rela& relocation :
         std::span(reinterpret_cast<const Elf64_Rela*>(address(table)), values[size] / sizeof(Elf64_Rela))) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      const char* name = strings + symbol.st_name;
      if (symbol.st_shndx == SHN_UNDEF && std::strncmp(name, "hsa_", 4) == 0 && !is_implemented(name))
        redirect(file.l_addr + relocation.r_offset, trap_for(name));
    }
  }
}

}  // namespace

void trap_missing_functions() {
  link_map* file = nullptr;
  if (dlinfo(dlopen(nullptr, RTLD_LAZY), RTLD_DI_LINKMAP, static_cast<void*>(&file)) != 0) return;
  for (; file != nullptr; file = file->l_next)
    if (file->l_ld != nullptr) trap_imports(*file);
}

}  // namespace nullgpu
