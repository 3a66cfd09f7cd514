#include "rpath/dynamic_tables.h"

#include <algorithm>
#include <array>
#include <cstddef>

namespace rockpack::elf {
namespace {

// A corrupt list could be very long. DT_VERSYM numbers versions with 15 bits, so no real file comes near
// this.
constexpr uint64_t most_version_records = 0x20000;

// Version records are linked lists, with the same layout in 32- and 64-bit files. Like the loader, this
// follows the links and ignores the stated counts.
class VersionLists {
 public:
  explicit VersionLists(const ElfFile& file) : file_(file) {}

  // The file offset of each record.
  std::vector<uint64_t> follow(uint64_t offset, uint64_t next_field) {
    std::vector<uint64_t> records;
    for (uint64_t step = 1; step != 0; offset += step) {
      if (++seen_ > most_version_records) file_.corrupt("its symbol versions have no end");
      records.push_back(offset);
      step = file_.number(offset + next_field, 4);
    }
    return records;
  }

 private:
  const ElfFile& file_;
  uint64_t seen_ = 0;
};

Range table_at(const ElfFile& file, uint64_t address_tag, uint64_t size_tag) {
  const auto address = file.tag(address_tag);
  const uint64_t size = file.tag(size_tag).value_or(0);
  return address && size > 0 ? Range{file.offset_of({*address, size}), size} : Range{};
}

// Counts the symbols by the GNU hash table: the last symbol is the end of the chain that starts highest. The
// table says nothing if no symbol is exported.
std::optional<uint64_t> count_by_gnu_hash(const ElfFile& file) {
  const auto address = file.tag(DT_GNU_HASH);
  if (!address) return std::nullopt;
  const uint64_t header = file.offset_of({*address, 16});
  const uint64_t first_hashed = file.number(header + 4, 4);
  const Range buckets{header + 16 + file.number(header + 8, 4) * file.encoding.word_size(),
                      file.number(header, 4) * 4};
  const std::string bytes = file.read(buckets);
  uint64_t last = 0;
  for (size_t at = 0; at < bytes.size(); at += 4)
    last = std::max(last, file.encoding.number(std::string_view(bytes).substr(at, 4)));
  if (last == 0 || last < first_hashed) return std::nullopt;
  while (file.number(buckets.end() + (last - first_hashed) * 4, 4) % 2 == 0) ++last;
  return last + 1;
}

uint64_t count_by_relocations(const ElfFile& file) {
  uint64_t count = 1;
  const uint64_t word = file.encoding.word_size();
  for (const auto& [offsets, entry_size] : relocation_tables(file))
    for (uint64_t at = word; at < offsets.size; at += entry_size)
      count = std::max(count, symbol_index(file, {.info = file.number(offsets.start + at, word)}) + 1);
  return count;
}

// No dynamic entry gives the number of symbols, so it has to be inferred. The last resort counts only as far
// as the highest symbol that a relocation uses.
uint64_t count_symbols(const ElfFile& file) {
  for (const SectionHeader& section : file.sections)
    if (section.type == SHT_DYNSYM) return section.size / Codec<Symbol>::size(file.encoding);
  if (const auto count = count_by_gnu_hash(file)) return *count;
  const auto hash = file.tag(DT_HASH);
  if (hash && file.header.machine != EM_S390) return file.number(file.offset_of({*hash, 8}) + 4, 4);
  return count_by_relocations(file);
}

// For each machine, the relocation types that store a plain pointer.
struct PointerRelocations {
  uint64_t machine, relative, absolute, table_entry;
};

constexpr std::array<PointerRelocations, 5> pointer_relocations{{
    {EM_X86_64, R_X86_64_RELATIVE, R_X86_64_64, R_X86_64_GLOB_DAT},
    {EM_AARCH64, R_AARCH64_RELATIVE, R_AARCH64_ABS64, R_AARCH64_GLOB_DAT},
    {EM_PPC64, R_PPC64_RELATIVE, R_PPC64_ADDR64, R_PPC64_GLOB_DAT},
    {EM_S390, R_390_RELATIVE, R_390_64, R_390_GLOB_DAT},
    {EM_RISCV, R_RISCV_RELATIVE, R_RISCV_64, R_RISCV_64},
}};

}  // namespace

std::vector<NeededVersions> needed_versions(const ElfFile& file) {
  std::vector<NeededVersions> needs;
  const auto address = file.tag(DT_VERNEED);
  if (!address) return needs;
  VersionLists lists(file);
  for (const uint64_t need : lists.follow(file.offset_of({*address, 1}), offsetof(Elf64_Verneed, vn_next))) {
    const uint64_t field = need + offsetof(Elf64_Verneed, vn_file);
    needs.push_back({file.number(field, 4), field});
    const uint64_t first = need + file.number(need + offsetof(Elf64_Verneed, vn_aux), 4);
    for (const uint64_t version : lists.follow(first, offsetof(Elf64_Vernaux, vna_next)))
      needs.back().versions.push_back({file.number(version + offsetof(Elf64_Vernaux, vna_other), 2),
                                       file.number(version + offsetof(Elf64_Vernaux, vna_name), 4)});
  }
  return needs;
}

std::vector<DefinedVersion> defined_versions(const ElfFile& file) {
  std::vector<DefinedVersion> versions;
  const auto address = file.tag(DT_VERDEF);
  if (!address) return versions;
  VersionLists lists(file);
  for (const uint64_t record : lists.follow(file.offset_of({*address, 1}), offsetof(Elf64_Verdef, vd_next))) {
    std::vector<uint64_t> names;
    const uint64_t first = record + file.number(record + offsetof(Elf64_Verdef, vd_aux), 4);
    for (const uint64_t name : lists.follow(first, offsetof(Elf64_Verdaux, vda_next)))
      names.push_back(file.number(name + offsetof(Elf64_Verdaux, vda_name), 4));
    versions.push_back({{file.number(record + offsetof(Elf64_Verdef, vd_ndx), 2), names.front()},
                        (file.number(record + offsetof(Elf64_Verdef, vd_flags), 2) & VER_FLG_BASE) != 0,
                        {names.begin() + 1, names.end()}});
  }
  return versions;
}

Range symbol_table(const ElfFile& file) {
  const auto address = file.tag(DT_SYMTAB);
  if (!address) return {};
  const uint64_t size = count_symbols(file) * Codec<Symbol>::size(file.encoding);
  return {file.offset_of({*address, size}), size};
}

std::vector<Symbol> dynamic_symbols(const ElfFile& file) {
  return Codec<Symbol>::decode(file.encoding, file.read(symbol_table(file)));
}

void for_each_relocation(const ElfFile& file, const std::function<void(const Relocation&, uint64_t)>& visit) {
  file.for_each<Relocation>(table_at(file, DT_RELA, DT_RELASZ), visit);
}

std::vector<RelocationTable> relocation_tables(const ElfFile& file) {
  const uint64_t word = file.encoding.word_size();
  std::vector<RelocationTable> tables = {{table_at(file, DT_REL, DT_RELSZ), 2 * word},
                                         {table_at(file, DT_RELA, DT_RELASZ), 3 * word}};
  const Range plt = table_at(file, DT_JMPREL, DT_PLTRELSZ);
  if (std::ranges::none_of(tables, [&](const RelocationTable& table) { return table.offsets.holds(plt); }))
    tables.push_back({plt, (file.tag(DT_PLTREL) == DT_RELA ? 3 : 2) * word});
  return tables;
}

// In a RELR table, an even word is the address of a slot. An odd word is a bitmap that says which of the
// following slots are relocated too.
void for_each_packed_slot(const ElfFile& file, const std::function<void(uint64_t)>& visit) {
  const Range table = table_at(file, DT_RELR, DT_RELRSZ);
  const uint64_t word = file.encoding.word_size();
  uint64_t next = 0;
  for (uint64_t at = 0; at + word <= table.size; at += word) {
    const uint64_t entry = file.number(table.start + at, word);
    if (entry % 2 == 0) {
      visit(entry);
      next = entry + word;
      continue;
    }
    for (uint64_t bit = 1; bit < word * 8; ++bit, next += word)
      if (entry >> bit & 1) visit(next);
  }
}

uint64_t symbol_index(const ElfFile& file, const Relocation& relocation) {
  return relocation.info >> (file.encoding.is_64bit ? 32 : 8);
}

std::optional<uint64_t> relocation_target(const ElfFile& file, const Relocation& relocation,
                                          const std::vector<Symbol>& symbols) {
  const uint64_t type = relocation.info & (file.encoding.is_64bit ? 0xffffffff : 0xff);
  for (const PointerRelocations& types : pointer_relocations) {
    if (types.machine != file.header.machine) continue;
    if (type == types.relative) return relocation.addend;
    if (type != types.absolute && type != types.table_entry) break;
    const uint64_t index = symbol_index(file, relocation);
    if (index >= symbols.size()) file.corrupt("a relocation names a symbol that it lacks");
    const Symbol& symbol = symbols[index];
    if (symbol.section != SHN_UNDEF) return symbol.value + relocation.addend;
  }
  return std::nullopt;
}

std::vector<std::optional<uint64_t>> pointer_targets(const ElfFile& file, const std::vector<uint64_t>& slots,
                                                     const std::vector<Symbol>& symbols) {
  std::map<uint64_t, std::optional<Relocation>> relocations;
  for (const uint64_t slot : slots) relocations[slot];
  for_each_relocation(file, [&](const Relocation& relocation, uint64_t) {
    if (const auto wanted = relocations.find(relocation.slot); wanted != relocations.end())
      wanted->second = relocation;
  });

  const uint64_t word = file.encoding.word_size();
  std::vector<std::optional<uint64_t>> targets;
  for (const uint64_t slot : slots) {
    const std::optional<Relocation>& relocation = relocations[slot];
    targets.push_back(relocation ? relocation_target(file, *relocation, symbols)
                                 : file.number(file.offset_of({slot, word}), word));
  }
  return targets;
}

}  // namespace rockpack::elf
