// The only file that uses LLVM's definitions of ELF's records, which exist for each word size and byte order.
#include "rpath/records.h"

#include <llvm/Object/ELF.h>

#include <cstring>

#include "base/error.h"
#include "base/little_endian.h"

namespace rockpack::elf {
namespace {

namespace object = llvm::object;

constexpr uint64_t most_sections = 1 << 22;

// LLVM's form of each of our records.
auto raw_form(Header, auto layout) { return typename decltype(layout)::Ehdr{}; }
auto raw_form(Segment, auto layout) { return typename decltype(layout)::Phdr{}; }
auto raw_form(SectionHeader, auto layout) { return typename decltype(layout)::Shdr{}; }
auto raw_form(DynamicEntry, auto layout) { return typename decltype(layout)::Dyn{}; }
auto raw_form(Symbol, auto layout) { return typename decltype(layout)::Sym{}; }
auto raw_form(Relocation, auto layout) { return typename decltype(layout)::Rela{}; }

// Gives `action` an empty record in the form that a file of this encoding has.
template <class Record>
auto with_raw_form(Encoding encoding, auto action) {
  const auto run = [&](auto layout) { return action(raw_form(Record{}, layout)); };
  if (encoding.is_64bit) return encoding.little_endian ? run(object::ELF64LE{}) : run(object::ELF64BE{});
  return encoding.little_endian ? run(object::ELF32LE{}) : run(object::ELF32BE{});
}

// Each of these pairs our fields with LLVM's once, for both reading and writing.
void pair_fields(Header& ours, auto& raw, auto copy) {
  copy(ours.type, raw.e_type);
  copy(ours.machine, raw.e_machine);
  copy(ours.version, raw.e_version);
  copy(ours.entry, raw.e_entry);
  copy(ours.flags, raw.e_flags);
  copy(ours.size, raw.e_ehsize);
  copy(ours.segments_offset, raw.e_phoff);
  copy(ours.segment_size, raw.e_phentsize);
  copy(ours.segment_count, raw.e_phnum);
  copy(ours.sections_offset, raw.e_shoff);
  copy(ours.section_size, raw.e_shentsize);
  copy(ours.section_count, raw.e_shnum);
  copy(ours.section_names, raw.e_shstrndx);
}

void pair_fields(Segment& ours, auto& raw, auto copy) {
  copy(ours.type, raw.p_type);
  copy(ours.flags, raw.p_flags);
  copy(ours.offset, raw.p_offset);
  copy(ours.address, raw.p_vaddr);
  copy(ours.physical_address, raw.p_paddr);
  copy(ours.file_size, raw.p_filesz);
  copy(ours.memory_size, raw.p_memsz);
  copy(ours.alignment, raw.p_align);
}

void pair_fields(SectionHeader& ours, auto& raw, auto copy) {
  copy(ours.name, raw.sh_name);
  copy(ours.type, raw.sh_type);
  copy(ours.flags, raw.sh_flags);
  copy(ours.address, raw.sh_addr);
  copy(ours.offset, raw.sh_offset);
  copy(ours.size, raw.sh_size);
  copy(ours.link, raw.sh_link);
  copy(ours.info, raw.sh_info);
  copy(ours.alignment, raw.sh_addralign);
  copy(ours.entry_size, raw.sh_entsize);
}

void pair_fields(DynamicEntry& ours, auto& raw, auto copy) {
  copy(ours.tag, raw.d_tag);
  copy(ours.value, raw.d_un.d_val);
}

void pair_fields(Symbol& ours, auto& raw, auto copy) {
  copy(ours.name, raw.st_name);
  copy(ours.info, raw.st_info);
  copy(ours.other, raw.st_other);
  copy(ours.section, raw.st_shndx);
  copy(ours.value, raw.st_value);
  copy(ours.size, raw.st_size);
}

void pair_fields(Relocation& ours, auto& raw, auto copy) {
  copy(ours.slot, raw.r_offset);
  copy(ours.info, raw.r_info);
  copy(ours.addend, raw.r_addend);
}

// `stated_size` is what the header says of one record.
template <class Record>
std::vector<Record> read_table(const Content& content, Encoding encoding, uint64_t offset, uint64_t count,
                               uint64_t stated_size, const std::string& what, const std::string& file) {
  const uint64_t size = Codec<Record>::size(encoding);
  if (!Range{0, content.size()}.holds({offset, count * size}))
    throw_corrupt(file, "it ends before the end of " + what);
  if (stated_size != size)
    throw_corrupt(file, what + " claim a size of " + std::to_string(stated_size) + " bytes each");
  return Codec<Record>::decode(encoding, content.read(offset, count * size));
}

std::vector<SectionHeader> read_section_headers(const Content& content, const Tables& tables,
                                                const std::string& file) {
  const Header& header = tables.header;
  const auto first = [&](uint64_t count) {
    return read_table<SectionHeader>(content, tables.encoding, header.sections_offset, count,
                                     header.section_size, "its section headers", file);
  };
  // A count too big for the header is kept in the first entry.
  const uint64_t count = header.section_count != 0 ? header.section_count : first(1).front().size;
  if (count > most_sections) throw_corrupt(file, "it claims " + std::to_string(count) + " sections");
  std::vector<SectionHeader> sections = first(count);
  // The first entry is not a section, and tools leave all sorts of values in it. Only its link is kept, which
  // may be the index of the section name table.
  if (!sections.empty()) sections.front() = {.link = sections.front().link};
  return sections;
}

}  // namespace

uint64_t Encoding::number(std::string_view bytes) const {
  return little_endian_at(little_endian ? bytes : std::string(bytes.rbegin(), bytes.rend()), 0, bytes.size());
}

std::string Encoding::bytes(uint64_t number, uint64_t size) const {
  const std::string result = rockpack::little_endian(number, size);
  return little_endian ? result : std::string(result.rbegin(), result.rend());
}

template <class Record>
uint64_t Codec<Record>::size(Encoding encoding) {
  return with_raw_form<Record>(encoding, [](auto raw) { return sizeof raw; });
}

template <class Record>
std::vector<Record> Codec<Record>::decode(Encoding encoding, std::string_view table) {
  return with_raw_form<Record>(encoding, [&](auto raw) {
    std::vector<Record> records(table.size() / sizeof raw);
    for (size_t i = 0; i < records.size(); ++i) {
      std::memcpy(&raw, &table[i * sizeof raw], sizeof raw);
      pair_fields(records[i], raw, [](uint64_t& ours, const auto& field) { ours = field; });
    }
    return records;
  });
}

template <class Record>
std::string Codec<Record>::encode(Encoding encoding, const std::vector<Record>& records) {
  return with_raw_form<Record>(encoding, [&](auto raw) {
    std::string table;
    for (Record record : records) {
      pair_fields(record, raw, [](uint64_t ours, auto& field) { field = ours; });
      table.append(reinterpret_cast<const char*>(&raw), sizeof raw);
    }
    return table;
  });
}

template struct Codec<Header>;
template struct Codec<Segment>;
template struct Codec<SectionHeader>;
template struct Codec<DynamicEntry>;
template struct Codec<Symbol>;
template struct Codec<Relocation>;

Tables read_tables(const Content& content, const std::string& file) {
  using namespace llvm::ELF;
  if (!content.starts_with(ElfMagic)) throw Error(file + " is not an ELF file");
  if (content.size() < EI_NIDENT) throw_corrupt(file, "it ends before the end of its header");
  const auto [word_size, byte_order] = object::getElfArchType(content.read(0, EI_NIDENT));
  if (word_size != ELFCLASS32 && word_size != ELFCLASS64) throw_corrupt(file, "it is neither 32- nor 64-bit");
  if (byte_order != ELFDATA2LSB && byte_order != ELFDATA2MSB)
    throw_corrupt(file, "it has no known byte order");
  const Encoding encoding{word_size == ELFCLASS64, byte_order == ELFDATA2LSB};
  const uint64_t size = Codec<Header>::size(encoding);
  const Header header = read_table<Header>(content, encoding, 0, 1, size, "its header", file).front();
  Tables tables{encoding, header};
  if (header.segment_count > 0)
    tables.segments = read_table<Segment>(content, encoding, header.segments_offset, header.segment_count,
                                          header.segment_size, "its program headers", file);
  if (header.sections_offset > 0) tables.sections = read_section_headers(content, tables, file);
  return tables;
}

void throw_corrupt(const std::string& file, const std::string& fault) {
  throw Error(
      Diagnostic{.message = file + " is a corrupt ELF file: " + fault, .help = "build or download it again"});
}

}  // namespace rockpack::elf
