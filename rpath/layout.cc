// Finds room for the tables that an edit has made larger, without moving any code or data.
//
// Whatever no longer fits goes into one new LOAD segment after the others. A later edit takes that LOAD apart
// again, so a file does not keep growing.
//
// The new LOAD needs one more program header. Kernels before 5.18 and GNU strip both expect the program
// headers to stay where they are. So their table grows in place, and whatever stood in its way (the
// interpreter's name, notes, a hash table) moves to the new LOAD. Only when that cannot be done, as in a file
// with no section headers, does the table itself move.
//
// In this file, "the table" is always that of the program headers.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "rpath/draft.h"
#include "rpath/move_section.h"
#include "rpath/structure.h"

namespace rockpack::elf {
namespace {

constexpr uint64_t largest_block_alignment = 16;
constexpr uint64_t smallest_page = 0x1000;
constexpr uint64_t extra_dynamic_entries = 4;
constexpr uint64_t largest_alignment = uint64_t{1} << 30;
constexpr uint64_t most_padding = uint64_t{1} << 32;

// A run of mapped bytes that only headers and dynamic entries point to, such as the string table or a note.
// No code refers to it, so it can move anywhere.
struct Block {
  Range addresses;
  uint64_t offset = 0;
  uint64_t alignment = 1;
  Content bytes;  // Its contents after the edit.
  bool changed = false;
  bool moves = false;
  uint64_t new_address = 0;
  uint64_t new_offset = 0;

  Range offsets() const { return {offset, addresses.size}; }
};

bool is_movable_section(uint64_t type) {
  return type == SHT_NOTE || type == SHT_HASH || type == SHT_GNU_HASH || type == SHT_DYNSYM ||
         type == SHT_GNU_versym || type == SHT_GNU_verneed || type == SHT_GNU_verdef;
}

bool points_to_a_block(uint64_t tag) {
  return tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_SYMTAB || tag == DT_VERSYM ||
         tag == DT_VERNEED || tag == DT_VERDEF;
}

bool describes_a_block(const Segment& segment) {
  return segment.type == PT_INTERP || segment.type == PT_DYNAMIC || segment.type == PT_NOTE ||
         segment.type == PT_GNU_PROPERTY;
}

// The offset at which the mapped bytes end, and those that only tools read begin: debug information, section
// headers, an appended archive. The latter stay at the end of the file, where patchelf and self-extracting
// programs expect them. If the file cannot be divided there, this is its whole size.
uint64_t mapped_size(const Draft& draft) {
  uint64_t end = segment_table(draft).end();
  for (const Segment& segment : draft.segments)
    if (segment.file_size > 0) end = std::max(end, file_range(segment).end());
  const auto straddles = [&](Range range) { return range.start < end && range.has(end); };
  bool divisible = end <= draft.content.size() && !straddles(section_table(draft));
  for (const SectionHeader& section : draft.sections)
    divisible = divisible && !straddles(file_range(section));
  return divisible ? end : draft.content.size();
}

// Appends the bytes of `whole` from `start` on to the draft, keeping their alignment, and updates the offsets
// of the sections among them.
void append_unmapped(Draft& draft, const Content& whole, uint64_t start) {
  std::vector<uint64_t*> offsets;
  if (!draft.sections.empty() && draft.header.sections_offset >= start)
    offsets.push_back(&draft.header.sections_offset);
  for (SectionHeader& section : draft.sections)
    if (!(section.flags & SHF_ALLOC) && section.offset >= start) offsets.push_back(&section.offset);
  if (!offsets.empty()) {
    const uint64_t first =
        **std::ranges::min_element(offsets, {}, [](const uint64_t* offset) { return *offset; });
    if (first - start < largest_block_alignment && first <= whole.size())
      start = first;  // Drops the old padding.
    draft.content.append(Content::of_zeros((start - draft.content.size()) % largest_block_alignment));
  }
  for (uint64_t* offset : offsets) *offset += draft.content.size() - start;
  draft.content.append(whole.slice(start, whole.size() - start));
}

class Layout {
 public:
  Layout(Draft draft, const ElfEdits& edits)
      : draft_(std::move(draft)), edits_(edits), file_(draft_.source), old_table_(segment_table(draft_)) {}

  Content run() {
    find_blocks();
    // Making room for the table can itself displace blocks, which is why that is asked a second time.
    if (any_block_moves() || !make_room_for_table(draft_.segments.size()) || any_block_moves()) {
      const Content whole = draft_.content;
      const uint64_t mapped = mapped_size(draft_);
      draft_.content = whole.slice(0, mapped);
      take_last_load_apart();
      table_moves_ = table_moves_ || !make_room_for_table(draft_.segments.size() + 1);
      add_load();
      append_unmapped(draft_, whole, mapped);
    }
    write_blocks();
    write_tables();
    return draft_.content;
  }

  // Gives a section new bytes in a LOAD of its own. Call this before `run`, which makes room for the new
  // program header.
  void add_section_load(size_t index, const Content& bytes) {
    const Content whole = draft_.content;
    const uint64_t mapped = mapped_size(draft_);
    draft_.content = whole.slice(0, mapped);
    draft_.content.append(Content::of_zeros(-mapped % smallest_page));
    Segment load = place_load();
    SectionHeader& section = draft_.sections.at(index);
    section.address = load.address;
    section.offset = load.offset;
    section.size = load.file_size = load.memory_size = bytes.size();
    draft_.content.append(bytes);
    draft_.segments.insert(last_load() + 1, load);
    append_unmapped(draft_, whole, mapped);
  }

 private:
  uint64_t table_size(uint64_t count) const { return count * Codec<Segment>::size(draft_.encoding); }
  bool any_block_moves() const { return std::ranges::any_of(blocks_, &Block::moves); }

  void add_block(Range addresses, uint64_t alignment,
                 const std::optional<Content>& new_bytes = std::nullopt) {
    const Segment* load = find_load(draft_, addresses);
    const auto overlaps = [&](const Block& other) { return other.addresses.overlaps(addresses); };
    if (load == nullptr || addresses.size == 0 || std::ranges::any_of(blocks_, overlaps)) {
      if (new_bytes) file_.corrupt("its loader's tables overlap, or are not mapped");
      return;
    }
    Block block{addresses, load->offset + (addresses.start - load->address),
                std::clamp<uint64_t>(alignment, 1, largest_block_alignment)};
    block.changed = new_bytes.has_value();
    block.bytes = new_bytes ? *new_bytes : draft_.content.slice(block.offset, addresses.size);
    block.moves = block.bytes.size() > addresses.size;
    blocks_.push_back(std::move(block));
  }

  void find_blocks() {
    if (!draft_.dynamic.empty()) {
      const Segment& segment = *find_segment(draft_, PT_DYNAMIC);
      const uint64_t entry_size = Codec<DynamicEntry>::size(draft_.encoding);
      const uint64_t needed = (draft_.dynamic.size() + 1) * entry_size;
      // This only reserves room for the entries. They are written last, when the addresses in them are known.
      //
      // lld leaves no spare entries, so adding one to its output moves them all, and out of RELRO. Code that
      // reads them through the _DYNAMIC symbol, rather than through the loader, then finds them empty.
      add_block({segment.address, segment.file_size}, draft_.encoding.word_size(),
                Content::of_zeros(needed <= segment.file_size ? segment.file_size
                                                              : needed + extra_dynamic_entries * entry_size));
      add_block({file_.tag(DT_STRTAB).value_or(0), file_.tag(DT_STRSZ).value_or(0)}, 1, draft_.strings);
    }
    if (const Segment* segment = find_segment(draft_, PT_INTERP)) {
      std::optional<Content> name;
      if (draft_.interpreter) name = Content::of_bytes(*draft_.interpreter + '\0');
      add_block({segment->address, segment->file_size}, 1, name);
    }
    for (const Segment& segment : draft_.segments)
      if (segment.type == PT_NOTE) add_block({segment.address, segment.file_size}, segment.alignment);
    for (const SectionHeader& section : draft_.sections)
      if ((section.flags & SHF_ALLOC) && is_movable_section(section.type))
        add_block({section.address, section.size}, section.alignment);
    std::ranges::sort(blocks_, {}, [](const Block& block) { return block.addresses.start; });
  }

  // Marks the blocks that must move for the table to grow. Returns false if the bytes there cannot move.
  bool make_room_for_table(uint64_t count) {
    if (table_size(count) <= old_table_.size) return true;
    const Range growth{old_table_.end(), table_size(count) - old_table_.size};
    const auto maps_table = [&](const Segment& segment) {
      return segment.type == PT_LOAD && file_range(segment).holds({old_table_.start, table_size(count)});
    };
    // Without section headers, nothing says what the bytes after the table are.
    if (draft_.sections.empty() || std::ranges::none_of(draft_.segments, maps_table)) return false;

    std::vector<Range> occupied{section_table(draft_)};
    for (const SectionHeader& section : draft_.sections) occupied.push_back(file_range(section));
    for (const Segment& segment : draft_.segments)
      if (!maps_table(segment) && segment.type != PT_PHDR) occupied.push_back(file_range(segment));
    for (const Range& range : occupied) {
      const auto holds_it = [&](const Block& block) { return block.offsets().holds(range); };
      if (range.overlaps(growth) && std::ranges::none_of(blocks_, holds_it)) return false;
    }
    for (Block& block : blocks_) block.moves = block.moves || block.offsets().overlaps(growth);
    return true;
  }

  std::vector<Segment>::iterator last_load() {
    auto last = draft_.segments.end();
    for (auto segment = draft_.segments.begin(); segment != draft_.segments.end(); ++segment)
      if (segment->type == PT_LOAD) last = segment;
    return last;
  }

  // If the last LOAD came from an earlier edit, removes it and marks its blocks to move into the new one. It
  // is recognized by ending the mapped bytes, and by holding nothing but blocks and perhaps the table.
  void take_last_load_apart() {
    const auto load = last_load();
    const Range offsets = file_range(*load);
    if (offsets.start == 0 || offsets.end() != draft_.content.size() || load->memory_size != load->file_size)
      return;
    for (const Segment& other : draft_.segments)
      if (&other != &*load && other.type != PT_PHDR && !describes_a_block(other) &&
          offsets.overlaps(file_range(other)))
        return;
    const bool holds_table = old_table_.start == offsets.start;
    uint64_t end = holds_table ? old_table_.end() : offsets.start;
    for (const Block& block : blocks_)
      if (block.offset == align_up(end, block.alignment)) end = block.offsets().end();
    if (end != offsets.end()) return;

    for (Block& block : blocks_) block.moves = block.moves || offsets.has(block.offset);
    table_moves_ = holds_table;
    draft_.content = draft_.content.slice(0, offsets.start);
    draft_.segments.erase(load);
  }

  // Chooses the offset, address and alignment of a new LOAD after all the others. It has no size yet.
  Segment place_load() const {
    const uint64_t page = edits_.page_size != 0 ? edits_.page_size : largest_page(draft_.header.machine);
    // The new LOAD is aligned like the most aligned of the others, so that a file that was linked for larger
    // pages still loads on them.
    uint64_t alignment = page;
    for (const Segment& segment : draft_.segments)
      if (segment.type == PT_LOAD && std::has_single_bit(segment.alignment) &&
          segment.alignment <= largest_alignment)
        alignment = std::max(alignment, segment.alignment);
    const Segment* first = nullptr;
    uint64_t address = 0;
    for (const Segment& segment : draft_.segments) {
      if (segment.type != PT_LOAD) continue;
      if (first == nullptr) first = &segment;
      address = std::max(address, align_up(memory_range(segment).end(), alignment));
    }
    if (first == nullptr) file_.corrupt("it maps nothing but its loader's tables");
    // Old glibc looks for the table in the first LOAD whose pages cover it. So a moved table must not share a
    // page of the file with the LOAD before it.
    uint64_t offset = align_up(draft_.content.size(), table_moves_ ? page : largest_block_alignment);
    address += offset % alignment;
    if (table_moves_ && file_.kind != ElfKind::shared_library) {
      // A kernel before 5.18 assumes that the table is as far from the first LOAD in memory as it is in the
      // file. So the file has to be padded by the size of the program's zero-filled variables.
      const uint64_t distance = first->address - first->offset;
      offset = std::max(offset, align_up(address - distance, page));
      address = offset + distance;
      if (offset - draft_.content.size() > most_padding)
        throw Error(fmt::format(
            "{} cannot be edited: its program headers would have to move past gigabytes of variables",
            file_.name));
    }
    return {PT_LOAD, PF_R, offset, address, address, 0, 0, alignment};
  }

  void add_load() {
    Segment load = place_load();
    if (table_moves_) {
      draft_.header.segments_offset = load.offset;
      load.file_size = table_size(draft_.segments.size() + 1);
    }
    const Segment* dynamic = find_segment(draft_, PT_DYNAMIC);
    for (Block& block : blocks_) {
      if (!block.moves) continue;
      const uint64_t start = align_up(load.file_size, block.alignment);
      block.new_address = load.address + start;
      block.new_offset = load.offset + start;
      load.file_size = start + block.bytes.size();
      // The loader writes to the dynamic entries.
      if (dynamic != nullptr && block.addresses.has(dynamic->address)) load.flags |= PF_W;
      if (block.offset < draft_.content.size() && !edits_.keeps_old_bytes)
        write(block.offset, Content::of_zeros(block.addresses.size));
    }
    load.memory_size = load.file_size;
    for (Segment& segment : draft_.segments) {
      if (segment.type != PT_PHDR || !table_moves_) continue;
      segment.offset = load.offset;
      segment.address = segment.physical_address = load.address;
    }
    draft_.content.append(Content::of_zeros(file_range(load).end() - draft_.content.size()));
    draft_.segments.insert(last_load() + 1, load);
  }

  // If a header's address lies in a block that moves, updates the header's fields and returns true.
  bool follow_block(uint64_t& address, uint64_t& offset, uint64_t& size) const {
    const auto block =
        std::ranges::find_if(blocks_, [&](const Block& one) { return one.addresses.has(address); });
    if (block == blocks_.end() || size == 0 || !block->moves) return false;
    const uint64_t within = address - block->addresses.start;
    if (block->changed && within == 0) size = block->bytes.size();
    address = block->new_address + within;
    offset = block->new_offset + within;
    return true;
  }

  void write_blocks() {
    for (const Block& block : blocks_) {
      if (block.moves) {
        write(block.new_offset, block.bytes);
      } else if (block.changed) {
        write(block.offset, Content::of_zeros(block.addresses.size).overwritten(0, block.bytes));
      }
    }
    for (SectionHeader& section : draft_.sections)
      if ((section.flags & SHF_ALLOC) && section.type != SHT_NOBITS)
        follow_block(section.address, section.offset, section.size);
    for (Segment& segment : draft_.segments) {
      if (!describes_a_block(segment) || !follow_block(segment.address, segment.offset, segment.file_size))
        continue;
      segment.physical_address = segment.address;
      segment.memory_size = segment.file_size;
    }
    for (DynamicEntry& entry : draft_.dynamic) {
      uint64_t offset = 0;
      uint64_t size = 1;
      if (points_to_a_block(entry.tag)) follow_block(entry.value, offset, size);
    }
  }

  template <class Record>
  void write_records(uint64_t offset, const std::vector<Record>& records) {
    write(offset, Content::of_bytes(Codec<Record>::encode(draft_.encoding, records)));
  }

  void write_tables() {
    Header& header = draft_.header;
    header.segment_count = draft_.segments.size();
    for (Segment& segment : draft_.segments)
      if (segment.type == PT_PHDR) segment.file_size = segment.memory_size = table_size(header.segment_count);
    if (!draft_.dynamic.empty()) {
      const uint64_t address = find_segment(draft_, PT_DYNAMIC)->address;
      const Segment* load = find_load(draft_, {address, 1});
      if (load == nullptr) file_.corrupt("its dynamic entries are not mapped");
      write_records(load->offset + (address - load->address), draft_.dynamic);
    }
    write_records(header.segments_offset, draft_.segments);
    // Section header 0 is not a section, and may hold counts that we did not keep. It is left as it is.
    if (draft_.sections != file_.sections) {
      write_records(header.sections_offset + Codec<SectionHeader>::size(draft_.encoding),
                    std::vector(draft_.sections.begin() + 1, draft_.sections.end()));
    }
    write(EI_NIDENT, Content::of_bytes(Codec<Header>::encode(draft_.encoding, {header}).substr(EI_NIDENT)));
  }

  void write(uint64_t offset, const Content& bytes) {
    if (!Range{0, draft_.content.size()}.holds({offset, bytes.size()})) file_.corrupt("its tables overlap");
    draft_.content = draft_.content.overwritten(offset, bytes);
  }

  Draft draft_;
  const ElfEdits& edits_;
  const ElfFile& file_;
  Range old_table_;            // File offsets of the program headers.
  std::vector<Block> blocks_;  // By address.
  bool table_moves_ = false;
};

}  // namespace

Content lay_out(Draft draft, const ElfEdits& edits) { return Layout(std::move(draft), edits).run(); }

}  // namespace rockpack::elf

namespace rockpack {

Content move_section(const Content& content, const Section& section, const Content& bytes,
                     const std::string& file) {
  const elf::ElfFile source(content, file);
  const ElfEdits none;
  elf::Layout layout(elf::Draft(source), none);
  const auto header = std::ranges::find_if(source.sections, [&](const elf::SectionHeader& each) {
    return each.offset == section.offset && each.size == section.size;
  });
  layout.add_section_load(header - source.sections.begin(), bytes);
  Content result = layout.run();
  if (const auto fault = new_structure_fault(content, result, file))
    throw Error(fmt::format("{} cannot be edited: {}", file, *fault));
  return result;
}

}  // namespace rockpack
