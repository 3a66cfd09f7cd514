// Reads an AMDGPU ELF code object (v3 to v6) into memory.
#include <elf.h>

#include <algorithm>
#include <cstdio>

#include "loader.h"
#include "target.h"

namespace nullgpu {
namespace {

constexpr uint8_t os_abi_amd_hsa = 64;
constexpr uint32_t metadata_note = 32;
constexpr uint64_t max_image_bytes = 4ull << 30, descriptor_bytes = 64;

void require(bool ok, const char* reason) {
  if (!ok) throw LoadError{HSA_STATUS_ERROR_INVALID_CODE_OBJECT, reason};
}

bool fits(uint64_t offset, uint64_t size, uint64_t limit) {
  return offset <= limit && size <= limit - offset;
}

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  require(fits(offset, size, bytes.size()), "truncated ELF");
  return bytes.substr(offset, size);
}

template <class T>
std::vector<T> read_array(std::string_view bytes, uint64_t offset, uint64_t n) {
  const std::string_view data = slice(bytes, offset, n * sizeof(T));
  std::vector<T> items(n);
  data.copy(reinterpret_cast<char*>(items.data()), data.size());
  return items;
}

template <class T>
std::vector<T> read_table(std::string_view elf, const Elf64_Shdr& section) {
  return read_array<T>(elf, section.sh_offset, section.sh_size / sizeof(T));
}

void check_header(const Elf64_Ehdr& header, const Target& target) {
  require(std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_DYN &&
              header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_AMDGPU &&
              header.e_ident[EI_OSABI] == os_abi_amd_hsa,
          "not an AMDGPU HSA shared object");
  const int version = header.e_ident[EI_ABIVERSION] + 2;
  if (version < 3 || version > 6) report_lack("code object version " + std::to_string(version));
  require(version >= 3 && version <= 6, "unsupported code object version");
  if (target.accepts(header.e_flags, version)) return;
  char reason[96];
  std::snprintf(reason, sizeof reason, "e_flags %#x are for another target", header.e_flags);
  throw LoadError{HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS, reason};
}

std::vector<char> load_segments(std::string_view elf, const Elf64_Ehdr& header) {
  std::vector<char> image;
  for (const auto& segment : read_array<Elf64_Phdr>(elf, header.e_phoff, header.e_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    require(segment.p_filesz <= segment.p_memsz && fits(segment.p_vaddr, segment.p_memsz, max_image_bytes),
            "bad segment size");
    const std::string_view data = slice(elf, segment.p_offset, segment.p_filesz);
    image.resize(std::max(image.size(), segment.p_vaddr + segment.p_memsz));
    data.copy(image.data() + segment.p_vaddr, data.size());
  }
  require(!image.empty(), "no loadable segments");
  return image;
}

void read_metadata(std::string_view notes, CodeObject& code) {
  auto padded = [](uint64_t size) { return (size + 3) / 4 * 4; };
  for (uint64_t at = 0; at < notes.size();) {
    const auto note = read_array<Elf64_Nhdr>(notes, at, 1)[0];
    at += sizeof note + padded(note.n_namesz);
    if (note.n_type == metadata_note) code.metadata = slice(notes, at, note.n_descsz);
    at += padded(note.n_descsz);
  }
}

void read_symbols(std::string_view elf, const std::vector<Elf64_Shdr>& sections, const Elf64_Shdr& table,
                  CodeObject& code) {
  require(table.sh_link < sections.size(), "bad string table");
  const auto names = slice(elf, sections[table.sh_link].sh_offset, sections[table.sh_link].sh_size);
  for (const auto& entry : read_table<Elf64_Sym>(elf, table)) {
    const size_t end = names.find('\0', entry.st_name);
    require(end != names.npos, "bad symbol name");
    const std::string name(names.substr(entry.st_name, end - entry.st_name));
    if (ELF64_ST_TYPE(entry.st_info) != STT_OBJECT || entry.st_shndx >= sections.size()) continue;
    const bool is_kernel = name.size() > 3 && name.substr(name.size() - 3) == ".kd";
    require(fits(entry.st_value, is_kernel ? descriptor_bytes : entry.st_size, code.image.size()),
            "symbol outside the loaded segments");
    code.symbols[name] = {name, address_of(code.image.data()) + entry.st_value, uint32_t(entry.st_size),
                          is_kernel, !(sections[entry.st_shndx].sh_flags & SHF_WRITE)};
  }
}

}  // namespace

// Relocations are not applied: only GPU instructions would follow the pointers they produce.
CodeObject load_code_object(std::string_view elf, hsa_agent_t agent) {
  const auto header = read_array<Elf64_Ehdr>(elf, 0, 1)[0];
  check_header(header, target_of(agent));
  CodeObject code{load_segments(elf, header), {}, {}};
  const auto sections = read_array<Elf64_Shdr>(elf, header.e_shoff, header.e_shnum);
  for (const auto& section : sections) {
    if (section.sh_type == SHT_DYNSYM || section.sh_type == SHT_SYMTAB)
      read_symbols(elf, sections, section, code);
    if (section.sh_type == SHT_NOTE) read_metadata(slice(elf, section.sh_offset, section.sh_size), code);
  }
  return code;
}

}  // namespace nullgpu
