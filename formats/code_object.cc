#include "formats/code_object.h"

#include <elf.h>

#include <algorithm>
#include <cstddef>

#include "base/error.h"
#include "base/little_endian.h"

namespace rockpack {
namespace {

// From code object version 4 on, e_flags has two bits for each feature: 0 is unsupported, 1 any, 2 off and 3
// on. Only the last two appear in a target id.
std::string feature_text(const std::string& name, uint64_t bits) {
  if (bits < 2) return "";
  return ":" + name + (bits == 2 ? "-" : "+");
}

}  // namespace

std::optional<CodeObjectHeader> read_code_object_header(const Content& content, const std::string& where) {
  return parse_code_object_header(content.read(0, std::min<uint64_t>(sizeof(Elf64_Ehdr), content.size())),
                                  content.size(), where);
}

std::optional<CodeObjectHeader> parse_code_object_header(const std::string& bytes, uint64_t size,
                                                         const std::string& where) {
  if (!bytes.starts_with(ELFMAG)) return std::nullopt;
  if (bytes.size() < sizeof(Elf64_Ehdr)) throw Error(where + " is truncated: it ends inside its ELF header");
  const auto field = [&](size_t offset, size_t width) { return little_endian_at(bytes, offset, width); };
  if (bytes[EI_CLASS] != ELFCLASS64 || field(offsetof(Elf64_Ehdr, e_machine), 2) != EM_AMDGPU)
    return std::nullopt;

  // Linkers put the section headers last, so this finds a code object that was cut short.
  const uint64_t table = field(offsetof(Elf64_Ehdr, e_shoff), 8);
  const uint64_t table_size = field(offsetof(Elf64_Ehdr, e_shnum), 2) * sizeof(Elf64_Shdr);
  if (table > size || table_size > size - table)
    throw Error(where + " is truncated: its section headers reach past its end");

  const uint64_t flags = field(offsetof(Elf64_Ehdr, e_flags), 4);
  CodeObjectHeader header{.version = static_cast<int>(field(EI_ABIVERSION, 1)) + 2,
                          .machine = static_cast<uint8_t>(flags)};
  if (header.version >= 4) {
    header.features = feature_text("sramecc", flags >> 10 & 3) + feature_text("xnack", flags >> 8 & 3);
  } else if (flags & 0x100) {
    header.features = ":xnack+";
  }
  return header;
}

std::pair<uint64_t, uint64_t> section_table_of(const std::string& head) {
  if (head.size() < sizeof(Elf64_Ehdr) || !head.starts_with(code_object_start)) return {};
  return {little_endian_at(head, offsetof(Elf64_Ehdr, e_shoff), 8),
          little_endian_at(head, offsetof(Elf64_Ehdr, e_shnum), 2) * sizeof(Elf64_Shdr)};
}

std::pair<uint64_t, uint64_t> debug_range_in(const std::string& section_table) {
  constexpr uint64_t largest_comment = 512;
  uint64_t start = UINT64_MAX;
  uint64_t size = 0;
  for (size_t row = 0; row + sizeof(Elf64_Shdr) <= section_table.size(); row += sizeof(Elf64_Shdr)) {
    const auto field = [&](size_t offset, size_t width) {
      return little_endian_at(section_table, row + offset, width);
    };
    if (field(offsetof(Elf64_Shdr, sh_type), 4) != SHT_PROGBITS ||
        (field(offsetof(Elf64_Shdr, sh_flags), 8) & SHF_ALLOC) ||
        field(offsetof(Elf64_Shdr, sh_size), 8) <= largest_comment)
      continue;
    start = std::min(start, field(offsetof(Elf64_Shdr, sh_offset), 8));
    size += field(offsetof(Elf64_Shdr, sh_size), 8);
  }
  return {size == 0 ? 0 : start, size};
}

bool is_unlinked(const Content& content) {
  constexpr size_t type = offsetof(Elf64_Ehdr, e_type);
  if (content.size() < type + 2) return false;
  const std::string start = content.read(0, type + 2);
  return start.starts_with("BC\xC0\xDE") ||
         (start.starts_with(ELFMAG) && little_endian_at(start, type, 2) == ET_REL);
}

// No field gives an ELF file's size. It ends where its last section or its section header table ends.
std::optional<Content> leading_code_object(const Content& content) {
  if (content.size() < sizeof(Elf64_Ehdr)) return std::nullopt;
  const std::string header = content.read(0, sizeof(Elf64_Ehdr));
  const auto field = [&](size_t offset, size_t width) { return little_endian_at(header, offset, width); };
  const auto holds = [&](uint64_t offset, uint64_t size) {
    return offset <= content.size() && size <= content.size() - offset;
  };
  const uint64_t start = field(offsetof(Elf64_Ehdr, e_shoff), 8);
  const uint64_t table_size = field(offsetof(Elf64_Ehdr, e_shnum), 2) * sizeof(Elf64_Shdr);
  if (!header.starts_with(code_object_start) || field(offsetof(Elf64_Ehdr, e_machine), 2) != EM_AMDGPU ||
      !holds(start, table_size))
    return std::nullopt;

  const std::string table = content.read(start, table_size);
  uint64_t end = 0;
  for (size_t row = 0; row < table.size(); row += sizeof(Elf64_Shdr)) {
    const uint64_t type = little_endian_at(table, row + offsetof(Elf64_Shdr, sh_type), 4);
    const uint64_t offset = little_endian_at(table, row + offsetof(Elf64_Shdr, sh_offset), 8);
    const uint64_t size = little_endian_at(table, row + offsetof(Elf64_Shdr, sh_size), 8);
    if (type == SHT_NULL || type == SHT_NOBITS) continue;
    if (!holds(offset, size)) return std::nullopt;
    end = std::max(end, offset + size);
  }
  // A header with no sections is not a code object. A program that writes code objects may hold one as a
  // template.
  if (end == 0) return std::nullopt;
  return content.slice(0, std::max(end, start + table_size));
}

}  // namespace rockpack
