// Reads an ELF file as the loader does, through segments and dynamic entries, so section headers may be
// absent. Reads only what is asked for. Private to rpath/, and for one thread.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "rpath/constants.h"
#include "rpath/elf_info.h"
#include "rpath/records.h"

namespace rockpack::elf {

inline Range file_range(const Segment& segment) { return {segment.offset, segment.file_size}; }
inline Range memory_range(const Segment& segment) { return {segment.address, segment.memory_size}; }
inline Range file_range(const SectionHeader& section) {
  return {section.offset, section.type == SHT_NOBITS || section.type == SHT_NULL ? 0 : section.size};
}

// File offsets of the program and section headers.
inline Range segment_table(const Tables& tables) {
  return {tables.header.segments_offset, tables.header.segment_count * tables.header.segment_size};
}
inline Range section_table(const Tables& tables) {
  return {tables.header.sections_offset, tables.sections.size() * tables.header.section_size};
}

// The last of a type, which is the one that the loader uses; or null.
const Segment* find_segment(const Tables& tables, uint64_t type);
// The LOAD whose file bytes hold these addresses; or null.
const Segment* find_load(const Tables& tables, Range addresses);
// The largest page that a kernel for this machine may use.
uint64_t largest_page(uint64_t machine);

class ElfFile : public Tables {
 public:
  ElfFile(Content bytes, std::string file);

  const Tables& tables() const { return *this; }

  Content content;
  std::string name;
  ElfKind kind = ElfKind::other;
  std::vector<DynamicEntry> dynamic;  // Without the closing DT_NULL.

  [[noreturn]] void corrupt(const std::string& fault) const { throw_corrupt(name, fault); }

  // Fills in `dynamic`. The constructor does this for programs and libraries, but not for GPU code.
  void read_dynamic();
  // The value of the last dynamic entry with this tag.
  std::optional<uint64_t> tag(uint64_t tag) const;
  // The file offset of these addresses. Throws unless one segment holds all of them.
  uint64_t offset_of(Range addresses) const;

  std::string read(Range offsets) const;
  uint64_t number(uint64_t offset, uint64_t size) const { return encoding.number(read({offset, size})); }
  // Text that ends with a NUL, at `index` in a string table.
  std::string text(Range table, uint64_t index) const;

  // Offsets of the dynamic string table.
  Range strings() const;
  std::string dynamic_text(uint64_t index) const { return text(strings(), index); }

  // Streams a table, giving each record with its file offset.
  template <class Record>
  void for_each(Range table, const std::function<void(const Record&, uint64_t)>& visit) const {
    const uint64_t size = Codec<Record>::size(encoding);
    const uint64_t batch = size * 16384;
    for (uint64_t done = 0; done < table.size; done += batch) {
      uint64_t offset = table.start + done;
      for (const Record& record :
           Codec<Record>::decode(encoding, read({offset, std::min(batch, table.size - done)}))) {
        visit(record, offset);
        offset += size;
      }
    }
  }

 private:
  bool is_debug_information() const;
  void check_segments() const;
  ElfKind loadable_kind() const;

  // A small cache of blocks. Small reads come in clusters, and if the file is a member of a zip, each read of
  // the source may cost a seek in a deflate stream.
  mutable std::map<uint64_t, std::string> recent_blocks_;
};

ElfInfo describe(const ElfFile& file);

}  // namespace rockpack::elf
