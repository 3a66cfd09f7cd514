// Shrinks a range of mapped data, such as a library's GPU code, without changing any other address. The LOAD
// that holds the range becomes two, with an unmapped gap between them, and all that follows moves towards the
// start of the file by whole pages. Pointers, relocations and symbols follow the data that is kept.
//
// A hazard is a reason why this would break the file. The edit is then refused.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "rpath/draft.h"
#include "rpath/dynamic_tables.h"

namespace rockpack::elf {
namespace {

Range addresses(const RangeEdit& edit) { return {edit.address, edit.size}; }

const RangeEdit* range_with(const ElfEdits& edits, uint64_t address) {
  for (const RangeEdit& range : edits.ranges)
    if (addresses(range).has(address)) return &range;
  return nullptr;
}

bool names_an_address(const Symbol& symbol) {
  const uint64_t type = ELF64_ST_TYPE(symbol.info);
  return symbol.section != SHN_UNDEF && symbol.section != SHN_ABS && type != STT_SECTION && type != STT_TLS;
}

// Maps the old address of each pointer target inside a range to its new address.
std::map<uint64_t, uint64_t> find_moves(const ElfFile& file, const ElfEdits& edits,
                                        const std::vector<Symbol>& symbols) {
  std::vector<uint64_t> slots;
  for (const PointerEdit& pointer : edits.pointers) slots.push_back(pointer.slot);
  const std::vector<std::optional<uint64_t>> targets = pointer_targets(file, slots, symbols);
  std::map<uint64_t, uint64_t> moves;
  for (size_t i = 0; i < slots.size(); ++i)
    if (targets[i] && range_with(edits, *targets[i]) != nullptr)
      moves[*targets[i]] = edits.pointers[i].target;
  // The start of a range keeps its address, unless a pointer edit moves it.
  for (const RangeEdit& range : edits.ranges) moves.emplace(range.address, range.address);
  return moves;
}

// Checks that the range can be cut out of its segment and its section.
std::optional<std::string> layout_hazard(const ElfFile& file, const RangeEdit& edit) {
  const Segment* load = find_load(file, addresses(edit));
  if (load == nullptr) return "the data does not lie in one segment";
  if (edit.replacement.size() > edit.size) return "the new data is larger than the old";
  if (addresses(edit).end() == load->address + load->file_size && load->memory_size > load->file_size)
    return "zero-filled variables directly follow the data";
  const Range offsets{file.offset_of(addresses(edit)), edit.size};
  if (offsets.overlaps({0, Codec<Header>::size(file.encoding)}) || offsets.overlaps(segment_table(file)) ||
      offsets.overlaps(section_table(file)))
    return "the data overlaps the file's headers";
  for (const Segment& segment : file.segments)
    if (&segment != load && offsets.overlaps(file_range(segment)))
      return "the data also belongs to another segment";
  for (const SectionHeader& section : file.sections) {
    const Range bytes = file_range(section);
    if (bytes.overlaps(offsets) && (!bytes.holds(offsets) || bytes.end() != offsets.end()))
      return "the data shares its section with other data";
  }
  return std::nullopt;
}

// Checks that no symbol or relocation would be left pointing at data that has moved or gone.
std::optional<std::string> reference_hazard(const ElfFile& file, const ElfEdits& edits) {
  const std::vector<Symbol> symbols = dynamic_symbols(file);
  const std::map<uint64_t, uint64_t> moves = find_moves(file, edits, symbols);
  for (const Symbol& symbol : symbols)
    if (names_an_address(symbol) && range_with(edits, symbol.value) != nullptr &&
        !moves.contains(symbol.value))
      return fmt::format("the symbol {} points into the data", file.dynamic_text(symbol.name));

  std::set<uint64_t> edited;
  for (const PointerEdit& pointer : edits.pointers) edited.insert(pointer.slot);
  std::optional<std::string> hazard;
  // A pointer that is not edited is safe if its target stays put, or if it is relocated by a symbol that
  // moves with the target.
  const auto check = [&](uint64_t slot, std::optional<uint64_t> target, bool follows_symbol) {
    if (range_with(edits, slot) != nullptr) hazard = "the loader relocates part of the data";
    if (edited.contains(slot) || !target || range_with(edits, *target) == nullptr) return;
    const auto move = moves.find(*target);
    if (move == moves.end() || (move->second != *target && !follows_symbol))
      hazard = fmt::format("another pointer, at {:#x}, points into the data", slot);
  };
  for_each_relocation(file, [&](const Relocation& relocation, uint64_t) {
    const auto target = relocation_target(file, relocation, symbols);
    if (!target && edited.contains(relocation.slot))
      hazard = fmt::format("another file decides the pointer at {:#x}", relocation.slot);
    check(relocation.slot, target, symbol_index(file, relocation) != 0 && relocation.addend == 0);
  });
  const uint64_t word = file.encoding.word_size();
  for_each_packed_slot(
      file, [&](uint64_t slot) { check(slot, file.number(file.offset_of({slot, word}), word), false); });
  return hazard;
}

// The symbol after the edit. It moves with its data, and its size is cut so that it does not reach into the
// next moved item or past the new bytes.
Symbol moved_symbol(Symbol symbol, const ElfEdits& edits, const std::map<uint64_t, uint64_t>& moves) {
  if (!names_an_address(symbol) || !moves.contains(symbol.value)) return symbol;
  symbol.value = moves.at(symbol.value);
  if (const RangeEdit* range = range_with(edits, symbol.value)) {
    uint64_t end = std::max(symbol.value, range->address + range->replacement.size());
    for (const auto& [from, to] : moves)
      if (to > symbol.value) end = std::min(end, to);
    symbol.size = std::min(symbol.size, end - symbol.value);
  }
  return symbol;
}

void cut_range(Draft& draft, const RangeEdit& edit) {
  const size_t index = find_load(draft, addresses(edit)) - draft.segments.data();
  const Segment whole = draft.segments[index];
  const Range offsets{whole.offset + (edit.address - whole.address), edit.size};
  const uint64_t freed = edit.size - edit.replacement.size();
  // Offsets and addresses must stay equal modulo each segment's alignment, so only a multiple of the largest
  // alignment can be removed. The rest of the freed bytes become zeros.
  uint64_t page = 0x1000;
  for (const Segment& segment : draft.segments)
    if (segment.type == PT_LOAD) page = std::max(page, segment.alignment);
  const uint64_t removed = freed - freed % page;

  Content content = draft.content.slice(0, offsets.start);
  content.append(edit.replacement);
  content.append(Content::of_zeros(freed - removed));
  content.append(draft.content.slice(offsets.end(), draft.content.size() - offsets.end()));
  draft.content = std::move(content);
  for (SectionHeader& section : draft.sections)
    if (file_range(section).overlaps(offsets)) section.size -= freed;
  if (removed == 0) return;

  const uint64_t skipped = offsets.end() - whole.offset;
  Segment before = whole;
  before.file_size = before.memory_size = skipped - freed;
  Segment after = whole;
  for (uint64_t* start : {&after.offset, &after.address, &after.physical_address}) *start += skipped;
  for (uint64_t* size : {&after.file_size, &after.memory_size}) *size -= skipped;
  auto place = draft.segments.erase(draft.segments.begin() + index);
  for (const Segment& part : {after, before})
    if (part.memory_size > 0) place = draft.segments.insert(place, part);

  const auto move_up = [&](uint64_t& offset) { offset -= offset >= offsets.end() ? removed : 0; };
  for (Segment& segment : draft.segments) move_up(segment.offset);
  for (SectionHeader& section : draft.sections) move_up(section.offset);
  move_up(draft.header.segments_offset);
  move_up(draft.header.sections_offset);
}

}  // namespace

std::optional<std::string> find_hazard(const ElfFile& file, const ElfEdits& edits) {
  constexpr uint64_t android_rel = DT_LOOS + 2, android_rela = DT_LOOS + 4, crel = 0x40000026;
  const bool is_compressed = file.tag(android_rel) || file.tag(android_rela) || file.tag(crel);
  if (is_compressed && !(edits.rename_symbols.empty() && edits.rename_imports.empty()))
    return "its relocations are compressed, so they cannot follow the symbols that renaming moves";
  if (edits.ranges.empty() && edits.pointers.empty()) return std::nullopt;
  if (file.tag(DT_REL) || is_compressed) return "its relocations are in a form other than RELA and RELR";
  if (file.tag(DT_TEXTREL)) return "it has relocations in its code";
  for (const RangeEdit& range : edits.ranges) {
    if (auto hazard = layout_hazard(file, range)) return hazard;
    for (const RangeEdit& other : edits.ranges)
      if (&other != &range && addresses(range).overlaps(addresses(other)))
        return "two ranges of data overlap";
  }
  for (const PointerEdit& pointer : edits.pointers)
    if (find_load(file, {pointer.slot, file.encoding.word_size()}) == nullptr ||
        range_with(edits, pointer.slot) != nullptr)
      return fmt::format("the pointer at {:#x} does not lie in the bytes that are kept", pointer.slot);
  return reference_hazard(file, edits);
}

void aim_pointers(Draft& draft, const ElfEdits& edits) {
  if (edits.ranges.empty() && edits.pointers.empty()) return;
  const ElfFile& file = draft.source;
  const std::vector<Symbol> symbols = dynamic_symbols(file);
  const std::map<uint64_t, uint64_t> moves = find_moves(file, edits, symbols);
  const uint64_t word = file.encoding.word_size();

  Patches patches;
  std::map<uint64_t, uint64_t> targets;
  for (const auto& [slot, target] : edits.pointers) {
    targets[slot] = target;
    patches[file.offset_of({slot, word})] = file.encoding.bytes(target, word);
  }
  for_each_relocation(file, [&](Relocation relocation, uint64_t offset) {
    if (!targets.contains(relocation.slot)) return;
    const uint64_t index = symbol_index(file, relocation);
    const uint64_t base =
        index == 0 || index >= symbols.size() ? 0 : moved_symbol(symbols[index], edits, moves).value;
    relocation.addend = targets[relocation.slot] - base;
    patches[offset] = Codec<Relocation>::encode(file.encoding, {relocation});
  });

  const auto move_symbol = [&](const Symbol& symbol, uint64_t offset) {
    const Symbol moved = moved_symbol(symbol, edits, moves);
    if (moved.value != symbol.value || moved.size != symbol.size)
      patches[offset] = Codec<Symbol>::encode(file.encoding, {moved});
  };
  file.for_each<Symbol>(symbol_table(file), move_symbol);
  for (const SectionHeader& section : file.sections)
    if (section.type == SHT_SYMTAB) file.for_each<Symbol>(file_range(section), move_symbol);
  draft.content = patched(draft.content, patches, file.name);
}

void cut_ranges(Draft& draft, const std::vector<RangeEdit>& ranges) {
  for (const RangeEdit& range : ranges)
    if (range.size > 0) cut_range(draft, range);
}

}  // namespace rockpack::elf
