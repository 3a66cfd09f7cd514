#include "rpath/section_removal.h"

#include <algorithm>

#include "base/padding.h"
#include "rpath/structure.h"

namespace rockpack::elf {
namespace {

// A larger alignment is no reason to pad a section that is never mapped.
constexpr uint64_t widest_unmapped_alignment = 64;

bool is_debug_name(std::string_view name) {
  return name.starts_with(".debug_") || name.starts_with(".zdebug_");
}

uint64_t index_of_names(const Tables& tables) {
  return tables.header.section_names == SHN_XINDEX ? tables.sections.at(0).link : tables.header.section_names;
}

Content bytes_of(const ElfFile& file, Range offsets) {
  if (offsets.size == 0) return {};
  if (!Range{0, file.content.size()}.holds(offsets)) file.corrupt("it ends before the end of a section");
  return file.content.slice(offsets.start, offsets.size);
}

// Returns the offset at which the bytes were placed.
uint64_t append_aligned(Content& content, const Content& bytes, uint64_t alignment) {
  const uint64_t start = align_up(content.size(), std::min(alignment, widest_unmapped_alignment));
  content.append(Content::of_zeros(start - content.size()));
  content.append(bytes);
  return start;
}

// Appends the new section, the section names and the section headers. Then writes the program headers and the
// ELF header in their places.
Content finish_file(Content content, const ElfFile& source, Tables tables, uint64_t names_index,
                    const std::optional<NewSection>& added) {
  Content names =
      Content::of_bytes(bytes_of(source, file_range(source.sections[index_of_names(source)])).text());
  if (added) {
    tables.sections.push_back({.name = names.size(),
                               .type = added->type,
                               .offset = append_aligned(content, Content::of_bytes(added->bytes), 4),
                               .size = added->bytes.size(),
                               .alignment = 4});
    names.append(Content::of_bytes(added->name + '\0'));
  }
  tables.sections[names_index].offset = append_aligned(content, names, 1);
  tables.sections[names_index].size = names.size();

  // Numbers that are too large for the header are kept in the first entry.
  Header& header = tables.header;
  const uint64_t count = tables.sections.size();
  header.section_count = count < SHN_LORESERVE ? count : 0;
  header.section_names = names_index < SHN_LORESERVE ? names_index : SHN_XINDEX;
  tables.sections[0] = {.size = count - header.section_count,
                        .link = names_index < SHN_LORESERVE ? 0 : names_index};
  const Encoding encoding = tables.encoding;
  header.sections_offset =
      append_aligned(content, Content::of_bytes(Codec<SectionHeader>::encode(encoding, tables.sections)),
                     encoding.word_size());
  header.segment_count = tables.segments.size();
  return content
      .overwritten(header.segments_offset,
                   Content::of_bytes(Codec<Segment>::encode(encoding, tables.segments)))
      .overwritten(EI_NIDENT, Content::of_bytes(Codec<Header>::encode(encoding, {header}).substr(EI_NIDENT)));
}

// The highest section index that a remaining symbol refers to. Symbols are not rewritten, so the section
// headers up to this one must keep their indexes. Section groups and extended indexes pin all of them.
uint64_t last_fixed_index(const ElfFile& file, const std::vector<bool>& goes) {
  uint64_t last = 0;
  for (size_t i = 0; i < goes.size(); ++i) {
    const SectionHeader& section = file.sections[i];
    if (goes[i]) continue;
    if (section.type == SHT_SYMTAB_SHNDX || section.type == SHT_GROUP) return goes.size();
    if (section.type != SHT_SYMTAB && section.type != SHT_DYNSYM) continue;
    file.for_each<Symbol>(file_range(section), [&](const Symbol& symbol, uint64_t) {
      if (symbol.section < SHN_LORESERVE) last = std::max(last, symbol.section);
    });
  }
  return last;
}

// A range of the file that is kept and moves as a unit. Segments and sections that overlap form one run.
struct Run {
  Range offsets;
  uint64_t alignment = 1;
  bool is_mapped = false;
  uint64_t new_start = 0;
};

class SectionRemover {
 public:
  SectionRemover(const ElfFile& file, const std::vector<bool>& goes) : file_(file), goes_(goes) {
    std::vector<Run> parts = {{{0, Codec<Header>::size(file.encoding)}, 1, true},
                              {segment_table(file), file.encoding.word_size(), true}};
    for (const Segment& segment : file.segments)
      parts.push_back(
          {file_range(segment),
           std::max(segment.alignment, segment.type == PT_LOAD ? largest_page(file.header.machine) : 1),
           true});
    for (size_t i = 0; i < goes.size(); ++i) {
      const Range offsets = file_range(file.sections[i]);
      if (offsets.size == 0) continue;
      if (goes[i] || i == index_of_names(file)) {
        first_gap_ = std::min(first_gap_, offsets.start);
      } else {
        parts.push_back(
            {offsets, std::clamp<uint64_t>(file.sections[i].alignment, 1, widest_unmapped_alignment)});
      }
    }
    std::ranges::sort(parts, {}, [](const Run& part) { return part.offsets.start; });
    for (const Run& part : parts) join(part);
  }

  // Runs before the first removed section stay where they are. Later ones close up, keeping their alignment,
  // except that mapped runs stay too unless `moves_segments` is set.
  Content write(const std::optional<NewSection>& added, bool moves_segments) {
    Content content;
    for (Run& run : runs_) {
      const uint64_t start = run.offsets.start;
      const bool stays = start <= first_gap_ || (run.is_mapped && !moves_segments);
      run.new_start = stays ? start : content.size() + (start - content.size()) % run.alignment;
      const Range between{content.size(), run.new_start - content.size()};
      content.append(start <= first_gap_ ? bytes_of(file_, between) : Content::of_zeros(between.size));
      content.append(bytes_of(file_, run.offsets));
    }
    Tables tables = file_.tables();
    tables.header.segments_offset = moved(tables.header.segments_offset);
    for (Segment& segment : tables.segments) segment.offset = moved(segment.offset);
    const uint64_t names_index = renumber(tables);
    return finish_file(std::move(content), file_, std::move(tables), names_index, added);
  }

 private:
  void join(const Run& part) {
    if (part.offsets.size == 0) return;
    if (runs_.empty() || part.offsets.start >= runs_.back().offsets.end()) return runs_.push_back(part);
    Run& last = runs_.back();
    last.offsets.size = std::max(last.offsets.end(), part.offsets.end()) - last.offsets.start;
    last.alignment = std::max(last.alignment, part.alignment);
    last.is_mapped |= part.is_mapped;
  }

  // The new value of a file offset. One that lies in no run, such as that of .bss, moves with the mapped run
  // before it, and so keeps its position within a page.
  uint64_t moved(uint64_t offset) const {
    uint64_t shift = 0;
    for (const Run& run : runs_)
      if (run.offsets.has(offset) || (run.is_mapped && run.offsets.start <= offset))
        shift = run.offsets.start - run.new_start;
    return offset - shift;
  }

  // Drops the headers of the removed sections, and returns the new index of the section name table. A removed
  // section whose index must stay occupied becomes a section with no name and no bytes.
  uint64_t renumber(Tables& tables) const {
    const uint64_t last_fixed = last_fixed_index(file_, goes_);
    std::vector<uint64_t> new_indexes(goes_.size());
    tables.sections.clear();
    for (size_t i = 0; i < goes_.size(); ++i) {
      if (goes_[i] && i > last_fixed) continue;
      new_indexes[i] = goes_[i] ? 0 : tables.sections.size();
      tables.sections.push_back(goes_[i] ? SectionHeader{.type = SHT_PROGBITS} : file_.sections[i]);
    }
    const auto new_index = [&](uint64_t old) { return old < new_indexes.size() ? new_indexes[old] : old; };
    for (SectionHeader& section : tables.sections) {
      section.offset = moved(section.offset);
      section.link = new_index(section.link);
      if ((section.flags & SHF_INFO_LINK) || section.type == SHT_REL || section.type == SHT_RELA)
        section.info = new_index(section.info);
    }
    return new_indexes[index_of_names(file_)];
  }

  const ElfFile& file_;
  const std::vector<bool>& goes_;
  std::vector<Run> runs_;
  uint64_t first_gap_ = UINT64_MAX;
};

}  // namespace

std::vector<std::string> section_names(const ElfFile& file) {
  std::vector<std::string> names(file.sections.size());
  const uint64_t table = names.empty() ? SHN_UNDEF : index_of_names(file);
  if (table == SHN_UNDEF) return names;
  if (table >= names.size()) file.corrupt("its section names are in a section that it lacks");
  for (size_t i = 0; i < names.size(); ++i)
    if (file.sections[i].type != SHT_NULL)
      names[i] = file.text(file_range(file.sections[table]), file.sections[i].name);
  return names;
}

std::vector<bool> debug_sections(const ElfFile& file, const std::vector<std::string>& names) {
  std::vector<bool> found;
  for (size_t i = 0; i < names.size(); ++i) {
    const SectionHeader& section = file.sections[i];
    const bool is_relocations = section.type == SHT_REL || section.type == SHT_RELA;
    const std::string& name = is_relocations && section.info < names.size() ? names[section.info] : names[i];
    const bool is_index = file.kind != ElfKind::device_code && name == ".gdb_index";
    found.push_back(!(section.flags & SHF_ALLOC) && (is_debug_name(name) || is_index));
  }
  return found;
}

bool has_appended_data(const ElfFile& file) {
  uint64_t end = std::max(section_table(file).end(), segment_table(file).end());
  for (const Segment& segment : file.segments) end = std::max(end, file_range(segment).end());
  for (const SectionHeader& section : file.sections)
    if (file_range(section).size > 0) end = std::max(end, file_range(section).end());
  return skip_padding(file.content, end) < file.content.size();
}

// In a file that patchelf has edited, a segment lies after the debug information. It is moved up to close the
// gap, unless the result would break a loader's rules. The segments of GPU code are never moved.
Content without_sections(const ElfFile& file, const std::vector<bool>& goes,
                         const std::optional<NewSection>& added) {
  SectionRemover remover(file, goes);
  if (file.kind != ElfKind::device_code) {
    Content packed = remover.write(added, true);
    if (!new_structure_fault(file.content, packed, file.name)) return packed;
  }
  return remover.write(added, false);
}

Content unmapped_sections(const ElfFile& file, const std::optional<NewSection>& added,
                          const ChangeSection& change) {
  Tables tables = file.tables();
  std::erase_if(tables.segments, [](const Segment& segment) { return segment.type != PT_LOAD; });
  for (Segment& segment : tables.segments) {
    segment.offset %= std::max<uint64_t>(segment.alignment, 1);
    segment.file_size = 0;
  }
  tables.header.segments_offset = Codec<Header>::size(file.encoding);
  Content content = Content::of_bytes(file.read({0, tables.header.segments_offset}));
  content.append(Content::of_zeros(tables.segments.size() * Codec<Segment>::size(file.encoding)));
  const std::vector<std::string> names = section_names(file);
  for (size_t i = 1; i < names.size(); ++i) {
    SectionHeader& section = tables.sections[i];
    if ((section.flags & SHF_ALLOC) && section.type != SHT_NOTE) section.type = SHT_NOBITS;
    Content bytes = i == index_of_names(file) ? Content() : bytes_of(file, file_range(section));
    if (change) change(names[i], section, bytes);
    section.offset = append_aligned(content, bytes, section.alignment);
  }
  return finish_file(std::move(content), file, std::move(tables), index_of_names(file), added);
}

}  // namespace rockpack::elf
