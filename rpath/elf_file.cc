#include "rpath/elf_file.h"

#include <fmt/core.h>

#include <algorithm>

namespace rockpack::elf {
namespace {

constexpr uint64_t block_size = 16384;
constexpr size_t most_recent_blocks = 64;
// Symbol and string tables are the largest things read at once. libtorch's are a few megabytes.
constexpr uint64_t largest_table = uint64_t{1} << 30;

void require_small_table(uint64_t size, const std::string& file) {
  if (size > largest_table)
    throw_corrupt(file, fmt::format("it claims a table of {} bytes; the limit is 1 GiB", size));
}

}  // namespace

const Segment* find_segment(const Tables& tables, uint64_t type) {
  const Segment* found = nullptr;
  for (const Segment& segment : tables.segments)
    if (segment.type == type) found = &segment;
  return found;
}

const Segment* find_load(const Tables& tables, Range addresses) {
  for (const Segment& segment : tables.segments)
    if (segment.type == PT_LOAD && Range{segment.address, segment.file_size}.holds(addresses))
      return &segment;
  return nullptr;
}

uint64_t largest_page(uint64_t machine) {
  return machine == EM_X86_64 || machine == EM_386 || machine == EM_S390 || machine == EM_RISCV ? 0x1000
                                                                                                : 0x10000;
}

ElfFile::ElfFile(Content bytes, std::string file)
    : Tables(read_tables(bytes, file)), content(std::move(bytes)), name(std::move(file)) {
  if (header.machine == EM_AMDGPU || header.machine == EM_CUDA) {
    kind = ElfKind::device_code;
  } else if ((header.type == ET_DYN || header.type == ET_EXEC) && !is_debug_information()) {
    check_segments();
    read_dynamic();
    kind = loadable_kind();
  }
}

// Whether this is a file of split debug information. Such a file keeps the original's program headers, but
// all of its mapped sections except the notes are NOBITS.
bool ElfFile::is_debug_information() const {
  bool has_mapped_sections = false;
  for (const SectionHeader& section : sections) {
    if (!(section.flags & SHF_ALLOC) || section.type == SHT_NOTE) continue;
    if (section.type != SHT_NOBITS) return false;
    has_mapped_sections = true;
  }
  return has_mapped_sections;
}

void ElfFile::check_segments() const {
  // On ia64 the top three bits of an address choose a region, and user programs have the first five regions.
  const uint64_t top = header.machine == EM_IA_64 ? uint64_t{5} << 61 : uint64_t{1} << 62;
  const Range address_space{0, encoding.is_64bit ? top : uint64_t{1} << 32};
  if (find_segment(*this, PT_LOAD) == nullptr) corrupt("it has no loadable segment");
  for (const Segment& segment : segments) {
    if (segment.type != PT_LOAD) continue;
    if (segment.file_size > 0 && !Range{0, content.size()}.holds(file_range(segment)))
      corrupt(fmt::format("it ends at {} bytes, inside a segment", content.size()));
    if (segment.file_size > segment.memory_size) corrupt("a segment is larger in the file than in memory");
    // Kernel images live at the top of memory, and have no dynamic entries.
    if (!address_space.holds(memory_range(segment)) && find_segment(*this, PT_DYNAMIC) != nullptr)
      corrupt("a segment lies outside the address space");
  }
}

void ElfFile::read_dynamic() {
  const Segment* segment = find_segment(*this, PT_DYNAMIC);
  if (segment == nullptr || segment->file_size == 0) return;
  const Range table{offset_of({segment->address, segment->file_size}), segment->file_size};
  dynamic = Codec<DynamicEntry>::decode(encoding, read(table));
  const auto end = std::ranges::find(dynamic, uint64_t{DT_NULL}, &DynamicEntry::tag);
  if (end == dynamic.end()) corrupt("its dynamic entries have no end");
  dynamic.erase(end, dynamic.end());
}

ElfKind ElfFile::loadable_kind() const {
  const bool is_program = header.type == ET_EXEC || (tag(DT_FLAGS_1).value_or(0) & DF_1_PIE);
  if (dynamic.empty()) return is_program ? ElfKind::static_executable : ElfKind::other;
  if (find_segment(*this, PT_INTERP) == nullptr)
    return is_program ? ElfKind::static_executable : ElfKind::shared_library;
  // Having an interpreter does not make it a program, since some libraries can be run, as libc can. And old
  // linkers did not flag a PIE. So for a file without the flag, the SONAME decides.
  return is_program || !tag(DT_SONAME) ? ElfKind::executable : ElfKind::shared_library;
}

std::optional<uint64_t> ElfFile::tag(uint64_t tag) const {
  std::optional<uint64_t> value;
  for (const DynamicEntry& entry : dynamic)
    if (entry.tag == tag) value = entry.value;
  return value;
}

uint64_t ElfFile::offset_of(Range addresses) const {
  const Segment* load = find_load(*this, addresses);
  if (load == nullptr)
    corrupt(fmt::format("no segment holds {} bytes at {:#x}", addresses.size, addresses.start));
  return load->offset + (addresses.start - load->address);
}

std::string ElfFile::read(Range offsets) const {
  if (!Range{0, content.size()}.holds(offsets))
    corrupt(fmt::format("{} bytes at offset {:#x} reach past its end", offsets.size, offsets.start));
  require_small_table(offsets.size, name);
  const uint64_t within = offsets.start % block_size;
  if (within + offsets.size > block_size) return content.read(offsets.start, offsets.size);

  const uint64_t start = offsets.start - within;
  if (!recent_blocks_.contains(start)) {
    if (recent_blocks_.size() == most_recent_blocks) recent_blocks_.clear();
    recent_blocks_.emplace(start, content.read(start, std::min(block_size, content.size() - start)));
  }
  return recent_blocks_.at(start).substr(within, offsets.size);
}

std::string ElfFile::text(Range table, uint64_t index) const {
  std::string result;
  while (index < table.size) {
    const uint64_t offset = table.start + index;
    const std::string part =
        read({offset, std::min({uint64_t{256}, table.size - index, block_size - offset % block_size})});
    const size_t end = part.find('\0');
    result.append(part, 0, end);
    if (end != std::string::npos) return result;
    index += part.size();
  }
  corrupt("a name reaches past the end of its string table");
}

Range ElfFile::strings() const {
  const auto address = tag(DT_STRTAB);
  const auto size = tag(DT_STRSZ);
  if (!address || !size) corrupt("it has no dynamic string table");
  require_small_table(*size, name);
  return {offset_of({*address, *size}), *size};
}

}  // namespace rockpack::elf
