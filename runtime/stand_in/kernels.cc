// Finds a kernel's name from the address of its descriptor, which is all that a dispatch packet has. HSA's
// code object loader copies a code object's first segment, with the ELF header, the notes and the dynamic
// symbols, to the start of a page somewhere before the descriptor. So the pages are searched backwards for
// that header.
#include <elf.h>

#include <cstring>
#include <utility>

#include "runtime/stand_in/stand_in.h"

namespace rockpack::stand_in {
namespace {

constexpr u32 metadata_note = 32;

class Image {
 public:
  Image(const Extent& extent, u64 start)
      : bytes_(extent.bytes + (start - extent.start), extent.start + extent.size - start) {}

  bool is_code_object() const {
    const auto& header = get<Elf64_Ehdr>(0);
    return std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_machine == EM_AMDGPU;
  }

  std::optional<Kernel> kernel(u64 offset) const {
    const u64 symbols = dynamic(DT_SYMTAB);
    const u64 strings = dynamic(DT_STRTAB);
    for (u64 index = 0, count = symbol_count(); index < count; ++index)
      if (const auto& symbol = get<Elf64_Sym>(symbols + index * sizeof(Elf64_Sym)); symbol.st_value == offset)
        if (const std::string name = &get<char>(strings + symbol.st_name); name.ends_with(".kd"))
          return Kernel{name.substr(0, name.size() - 3), metadata()};
    return {};
  }

 private:
  template <class T>
  const T& get(u64 offset) const {
    if (offset + sizeof(T) > bytes_.size()) stop("the tables of a code object that is loaded");
    return *reinterpret_cast<const T*>(bytes_.data() + offset);
  }

  const Elf64_Phdr* segment(u32 type) const {
    const auto& header = get<Elf64_Ehdr>(0);
    for (u64 index = 0; index < header.e_phnum; ++index)
      if (const auto& one = get<Elf64_Phdr>(header.e_phoff + index * sizeof(Elf64_Phdr)); one.p_type == type)
        return &one;
    return nullptr;
  }

  u64 dynamic(int64_t tag) const {
    if (const auto* table = segment(PT_DYNAMIC))
      for (u64 offset = 0; offset < table->p_memsz; offset += sizeof(Elf64_Dyn))
        if (const auto& entry = get<Elf64_Dyn>(table->p_vaddr + offset); entry.d_tag == tag)
          return entry.d_un.d_val;
    return 0;
  }

  // DT_HASH gives the count. Without it, the count is worked out from the GNU hash table's address, since
  // linkers put that straight after the symbols.
  u64 symbol_count() const {
    if (const u64 hash = dynamic(DT_HASH)) return get<u32>(hash + 4);
    const u64 start = dynamic(DT_SYMTAB);
    const u64 end = dynamic(DT_GNU_HASH);
    return end > start ? (end - start) / sizeof(Elf64_Sym) : 0;
  }

  std::string_view metadata() const {
    const auto* notes = segment(PT_NOTE);
    const auto padded = [](u64 size) { return (size + 3) / 4 * 4; };
    for (u64 offset = 0; notes && offset < notes->p_memsz;) {
      const auto& note = get<Elf64_Nhdr>(notes->p_vaddr + offset);
      offset += sizeof note + padded(note.n_namesz);
      if (note.n_type == metadata_note) return bytes_.substr(notes->p_vaddr + offset, note.n_descsz);
      offset += padded(note.n_descsz);
    }
    return {};
  }

  std::string_view bytes_;
};

// MessagePack as a flat run of strings and numbers. The starts of maps and arrays are empty tokens.
struct Token {
  std::string_view string;
  u64 number = 0;
};

Token take_token(std::string_view& input) {
  const auto take = [&](u64 size) {
    return std::exchange(input, input.substr(std::min(size, input.size()))).substr(0, size);
  };
  const auto number = [&](int size) {
    u64 value = 0;
    for (const uint8_t byte : take(size)) value = value << 8 | byte;
    return value;
  };
  const u64 tag = number(1);
  if (tag < 0x80) return {{}, tag};
  if (tag >= 0xa0 && tag < 0xc0) return {take(tag - 0xa0)};
  if (tag >= 0xcc && tag <= 0xcf) return {{}, number(1 << (tag - 0xcc))};
  if (tag >= 0xd9 && tag <= 0xdb) return {take(number(1 << (tag - 0xd9)))};
  if (tag >= 0xdc && tag <= 0xdf) take(tag & 1 ? 4 : 2);
  return {};
}

}  // namespace

std::optional<Kernel> kernel_at(u64 descriptor) {
  const Extent extent = extent_at(descriptor);
  for (u64 page = descriptor / page_size * page_size; page >= extent.start; page -= page_size)
    if (const Image image(extent, page); image.is_code_object()) return image.kernel(descriptor - page);
  return {};
}

// The metadata is scanned rather than parsed. That works because its keys are sorted: a kernel's .args come
// before its .symbol, and an argument's .size before its .value_kind.
std::vector<u64> argument_sizes(const Kernel& kernel) {
  std::vector<u64> sizes;
  for (std::string_view input = kernel.metadata; !input.empty();) {
    const std::string_view key = take_token(input).string;
    if (key == ".args") sizes.clear();
    if (key == ".size") sizes.push_back(take_token(input).number);
    if (key == ".value_kind" && take_token(input).string.starts_with("hidden_") && !sizes.empty())
      sizes.pop_back();
    if (key == ".symbol" && take_token(input).string == kernel.name + ".kd") return sizes;
  }
  return {};
}

}  // namespace rockpack::stand_in
