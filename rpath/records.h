// ELF's records in one form, whatever the file's word size and byte order. Private to rpath/.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/content.h"

namespace rockpack::elf {

struct Encoding {
  bool is_64bit = true;
  bool little_endian = true;

  uint64_t word_size() const { return is_64bit ? 8 : 4; }
  uint64_t number(std::string_view bytes) const;
  std::string bytes(uint64_t number, uint64_t size) const;
};

struct Header {
  uint64_t type = 0, machine = 0, version = 0, entry = 0, flags = 0, size = 0;
  uint64_t segments_offset = 0, segment_size = 0, segment_count = 0;
  uint64_t sections_offset = 0, section_size = 0, section_count = 0, section_names = 0;
};

struct Segment {
  uint64_t type = 0, flags = 0, offset = 0, address = 0, physical_address = 0;
  uint64_t file_size = 0, memory_size = 0, alignment = 0;

  bool operator==(const Segment&) const = default;
};

struct SectionHeader {
  uint64_t name = 0, type = 0, flags = 0, address = 0, offset = 0, size = 0;
  uint64_t link = 0, info = 0, alignment = 0, entry_size = 0;

  bool operator==(const SectionHeader&) const = default;
};

struct DynamicEntry {
  uint64_t tag = 0, value = 0;

  bool operator==(const DynamicEntry&) const = default;
};

struct Symbol {
  uint64_t name = 0, info = 0, other = 0, section = 0, value = 0, size = 0;
};

// A relocation with an addend (RELA). `slot` is the address that it writes to.
struct Relocation {
  uint64_t slot = 0, info = 0, addend = 0;
};

// Converts the record types above from and to a file's bytes. The first 16 bytes of a Header (e_ident) are
// left to the caller.
template <class Record>
struct Codec {
  static uint64_t size(Encoding encoding);
  static std::vector<Record> decode(Encoding encoding, std::string_view table);
  static std::string encode(Encoding encoding, const std::vector<Record>& records);
};

struct Tables {
  Encoding encoding;
  Header header;
  std::vector<Segment> segments;
  std::vector<SectionHeader> sections;
};

// Reads the file's header and the two tables that it points to, and nothing else.
Tables read_tables(const Content& content, const std::string& file);

[[noreturn]] void throw_corrupt(const std::string& file, const std::string& fault);

// A range of offsets or addresses. Its comparisons never overflow, whatever values a file has.
struct Range {
  uint64_t start = 0;
  uint64_t size = 0;

  uint64_t end() const { return start + size; }
  bool has(uint64_t point) const { return point >= start && point - start < size; }
  bool holds(Range inner) const {
    return inner.start >= start && inner.start - start <= size && inner.size <= size - (inner.start - start);
  }
  bool overlaps(Range other) const {
    return size > 0 && other.size > 0 && (has(other.start) || other.has(start));
  }
};

inline uint64_t align_up(uint64_t value, uint64_t alignment) {
  return alignment > 1 ? value + (alignment - value % alignment) % alignment : value;
}

}  // namespace rockpack::elf
