#include "rpath/sections.h"

#include "base/text.h"
#include "rpath/dynamic_tables.h"
#include "rpath/section_removal.h"

namespace rockpack {

using namespace elf;

std::vector<Section> read_sections(const Content& content, const std::string& file) {
  const ElfFile elf(content, file);
  std::vector<Section> sections;
  const std::vector<std::string> names = section_names(elf);
  for (size_t i = 0; i < names.size(); ++i) {
    const SectionHeader& header = elf.sections[i];
    if (header.type == SHT_NULL) continue;
    Section section{names[i], header.address, header.offset, header.size, header.type != SHT_NOBITS};
    if (file_range(header).size > 0 && !Range{0, content.size()}.holds(file_range(header)))
      elf.corrupt("it ends before the end of its section " + section.name);
    sections.push_back(std::move(section));
  }
  return sections;
}

Content read_constants(const Content& content, const std::string& file) {
  const std::vector<Section> sections = read_sections(content, file);
  if (sections.empty()) return content;
  Content constants;
  for (const Section& section : sections)
    if (section.has_file_bytes && matches_any_glob({".rodata", ".data", ".lrodata", ".ldata"}, section.name))
      constants.append(content.slice(section.offset, section.size));
  return constants;
}

Content read_section(const Content& content, const std::string& name, const std::string& file) {
  for (const Section& section : read_sections(content, file))
    if (section.has_file_bytes && section.name == name) return content.slice(section.offset, section.size);
  return {};
}

std::optional<Content> mapped_from(const Content& content, uint64_t address, const std::string& file) {
  const Tables tables = read_tables(content, file);
  const Segment* load = find_load(tables, {address, 1});
  if (load == nullptr) return std::nullopt;
  if (!Range{0, content.size()}.holds(file_range(*load))) throw_corrupt(file, "it ends inside a segment");
  const uint64_t skipped = address - load->address;
  return content.slice(load->offset + skipped, load->file_size - skipped);
}

std::vector<std::optional<uint64_t>> read_pointers(const Content& content, const std::vector<uint64_t>& slots,
                                                   const std::string& file) {
  const ElfFile elf(content, file);
  return pointer_targets(elf, slots, dynamic_symbols(elf));
}

}  // namespace rockpack
