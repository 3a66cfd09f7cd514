// A minimal shared library: one LOAD with an empty symbol table and the dynamic entries. It has
// section headers too, because strip and patchelf refuse a file without them.
#include "rpath/edit.h"
#include "rpath/elf_file.h"

namespace rockpack {

using namespace elf;

Content make_stub_library(const ElfInfo& model, const std::string& soname, const std::string& needed) {
  const Encoding encoding{model.is_64bit, model.little_endian};
  const uint64_t word = encoding.word_size();
  const uint64_t header_size = Codec<Header>::size(encoding);
  constexpr uint64_t segment_count = 3;
  constexpr uint64_t strings_section = 3;

  std::string bytes(header_size + segment_count * Codec<Segment>::size(encoding), '\0');
  std::string section_names(1, '\0');
  std::vector<SectionHeader> sections(1);
  const auto add_section = [&](const std::string& name, SectionHeader section, const std::string& data) {
    bytes.resize(align_up(bytes.size(), section.alignment));
    section.name = section_names.size();
    section.offset = bytes.size();
    section.address = section.flags & SHF_ALLOC ? section.offset : 0;
    section.size = data.size();
    section_names += name + '\0';
    bytes += data;
    sections.push_back(section);
    return section;
  };

  // One bucket and one chain, both empty.
  const uint64_t hash_word = model.machine == EM_S390 ? word : 4;
  const SectionHeader hash = add_section(
      ".hash", {.type = SHT_HASH, .flags = SHF_ALLOC, .link = 2, .alignment = word, .entry_size = hash_word},
      encoding.bytes(1, hash_word) + encoding.bytes(1, hash_word) + std::string(2 * hash_word, '\0'));
  const SectionHeader symbols = add_section(".dynsym",
                                            {.type = SHT_DYNSYM,
                                             .flags = SHF_ALLOC,
                                             .link = strings_section,
                                             .info = 1,
                                             .alignment = word,
                                             .entry_size = Codec<Symbol>::size(encoding)},
                                            Codec<Symbol>::encode(encoding, {Symbol{}}));
  const SectionHeader strings =
      add_section(".dynstr", {.type = SHT_STRTAB, .flags = SHF_ALLOC, .alignment = 1},
                  '\0' + needed + '\0' + soname + '\0');
  std::vector<DynamicEntry> entries{{DT_NEEDED, 1},
                                    {DT_SONAME, needed.size() + 2},
                                    {DT_HASH, hash.address},
                                    {DT_SYMTAB, symbols.address},
                                    {DT_SYMENT, symbols.entry_size},
                                    {DT_STRTAB, strings.address},
                                    {DT_STRSZ, strings.size}};
  entries.resize(entries.size() + 2);  // The end, and room for an RPATH.
  const SectionHeader dynamic = add_section(".dynamic",
                                            {.type = SHT_DYNAMIC,
                                             .flags = SHF_ALLOC | SHF_WRITE,
                                             .link = strings_section,
                                             .alignment = word,
                                             .entry_size = 2 * word},
                                            Codec<DynamicEntry>::encode(encoding, entries));
  const std::vector<Segment> segments{
      {PT_LOAD, PF_R | PF_W, 0, 0, 0, bytes.size(), bytes.size(), largest_page(model.machine)},
      {PT_DYNAMIC, PF_R | PF_W, dynamic.offset, dynamic.address, dynamic.address, dynamic.size, dynamic.size,
       word},
      {.type = PT_GNU_STACK, .flags = PF_R | PF_W, .alignment = 16}};
  add_section(".shstrtab", {.type = SHT_STRTAB, .alignment = 1}, section_names + ".shstrtab" + '\0');
  bytes.resize(align_up(bytes.size(), word));

  const Header header{.type = ET_DYN,
                      .machine = model.machine,
                      .version = EV_CURRENT,
                      .flags = model.flags,  // On RISC-V and ARM, the loader compares the float ABI here.
                      .size = header_size,
                      .segments_offset = header_size,
                      .segment_size = Codec<Segment>::size(encoding),
                      .segment_count = segment_count,
                      .sections_offset = bytes.size(),
                      .section_size = Codec<SectionHeader>::size(encoding),
                      .section_count = sections.size(),
                      .section_names = sections.size() - 1};
  const std::string start =
      Codec<Header>::encode(encoding, {header}) + Codec<Segment>::encode(encoding, segments);
  bytes.replace(0, start.size(), start);
  bytes.replace(0, SELFMAG, ELFMAG);
  bytes[EI_CLASS] = model.is_64bit ? ELFCLASS64 : ELFCLASS32;
  bytes[EI_DATA] = model.little_endian ? ELFDATA2LSB : ELFDATA2MSB;
  bytes[EI_VERSION] = EV_CURRENT;
  return Content::of_bytes(bytes + Codec<SectionHeader>::encode(encoding, sections));
}

}  // namespace rockpack
