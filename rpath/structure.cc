#include "rpath/structure.h"

#include <algorithm>
#include <set>

#include "rpath/elf_file.h"

namespace rockpack {
namespace elf {
namespace {

constexpr uint64_t page = 0x1000;

// A fault's text names no position, so that the faults before and after an edit can be compared.
using Faults = std::set<std::string>;

bool is_mapped_at(const ElfFile& file, Range offsets, uint64_t address) {
  const Segment* load = find_load(file, {address, offsets.size});
  return load != nullptr && offsets.start - load->offset == address - load->address;
}

void check_loads(const ElfFile& file, Faults& faults) {
  const Segment* previous = nullptr;
  for (const Segment& load : file.segments) {
    if (load.type != PT_LOAD) continue;
    if ((load.address - load.offset) % std::max(page, load.alignment) != 0)
      faults.insert("a segment's offset and address are not aligned alike");
    if (previous != nullptr) {
      const uint64_t end = memory_range(*previous).end();
      if (load.address < end) {
        faults.insert("segments overlap or are out of order");
      } else if (load.address < align_up(end, page)) {
        faults.insert("two segments share a page");  // Linux 4.18 refuses overlapping mappings.
      }
    }
    previous = &load;
  }
}

void check_program_headers(const ElfFile& file, Faults& faults) {
  const Range table = segment_table(file);
  const auto is_load = [](const Segment& segment) { return segment.type == PT_LOAD; };
  const auto load = std::ranges::find_if(file.segments, [&](const Segment& segment) {
    return is_load(segment) && file_range(segment).holds(table);
  });
  if (load == file.segments.end()) {
    faults.insert("no segment maps the program headers");
    return;
  }
  const uint64_t distance = load->address - load->offset;
  const Segment* own = find_segment(file, PT_PHDR);
  if (own != nullptr &&
      (own->offset != table.start || own->address != table.start + distance || own->file_size < table.size))
    faults.insert("PT_PHDR does not describe the program headers");

  const auto first = std::ranges::find_if(file.segments, is_load);
  if (file.kind != ElfKind::shared_library) {
    if (first->address - first->offset != distance)
      faults.insert("kernels before 5.18 would not find the program headers");
    if (table.size > page) faults.insert("the program headers are larger than a page");
  } else if (own == nullptr) {
    const auto shares_page = [&](const Segment& segment) {
      return is_load(segment) && segment.offset <= table.start &&
             table.end() <= align_up(file_range(segment).end(), page);
    };
    if (std::any_of(first, load, shares_page))
      faults.insert("old glibc would look for the program headers in the wrong segment");
  }
}

void check_other_segments(const ElfFile& file, Faults& faults) {
  for (const Segment& segment : file.segments) {
    if (segment.type == PT_LOAD || segment.type == PT_NULL || segment.file_size == 0) continue;
    // RELRO's size is rounded up to a page and may reach past its LOAD, so only its start is checked.
    const Range offsets{segment.offset, segment.type == PT_GNU_RELRO ? 1 : segment.file_size};
    if (!is_mapped_at(file, offsets, segment.address))
      faults.insert("the segment of type " + std::to_string(segment.type) + " is not mapped where it says");
    const Segment* load = find_load(file, {segment.address, segment.file_size});
    if (segment.type == PT_DYNAMIC && load != nullptr && !(load->flags & PF_W))
      faults.insert("the dynamic entries are read-only");
  }
}

void check_sections(const ElfFile& file, Faults& faults) {
  std::vector<Range> parts{{0, Codec<Header>::size(file.encoding)}, segment_table(file), section_table(file)};
  for (const SectionHeader& section : file.sections) {
    const Range offsets = file_range(section);
    if (offsets.size == 0) continue;
    parts.push_back(offsets);
    if ((section.flags & SHF_ALLOC) && !is_mapped_at(file, offsets, section.address))
      faults.insert("a section is not mapped where it says");
    if (!Range{0, file.content.size()}.holds(offsets))
      faults.insert("a section reaches past the end of the file");
  }
  std::erase_if(parts, [](Range part) { return part.size == 0; });
  std::ranges::sort(parts, {}, &Range::start);
  if (std::ranges::adjacent_find(parts, &Range::overlaps) != parts.end())
    faults.insert("sections or headers overlap");
}

Faults find_faults(const ElfFile& file) {
  Faults faults;
  check_loads(file, faults);
  check_program_headers(file, faults);
  check_other_segments(file, faults);
  check_sections(file, faults);
  return faults;
}

}  // namespace
}  // namespace elf

std::optional<std::string> new_structure_fault(const Content& before, const Content& after,
                                               const std::string& file) {
  const elf::ElfFile result(after, file);
  elf::describe(result);  // Throws if a name or a version has been lost.
  elf::Faults faults = elf::find_faults(result);
  if (!faults.empty())
    for (const std::string& old : elf::find_faults(elf::ElfFile(before, file))) faults.erase(old);
  if (faults.empty()) return std::nullopt;
  return "afterwards, " + *faults.begin();
}

bool has_stack_header(const Content& content, const std::string& file) {
  return elf::find_segment(elf::read_tables(content, file), PT_GNU_STACK) != nullptr;
}

}  // namespace rockpack
