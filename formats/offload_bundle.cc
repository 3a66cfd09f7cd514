// A bundle is its magic, a u64 count, and for each entry a u64 offset, a u64 size, a u64 length and an id of
// that length. Offsets count from the magic. Nothing gives the total size.
#include "formats/offload_bundle.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "base/error.h"
#include "base/little_endian.h"
#include "base/padding.h"
#include "formats/code_object.h"

namespace rockpack {
namespace {

constexpr uint64_t page_size = 4096;
constexpr uint64_t longest_id = 1024;

struct TableRow {
  uint64_t offset = 0;
  uint64_t size = 0;
  std::string id;
};

// Reads ahead, since a table is many small fields and nearly always fits in one page.
class TableReader {
 public:
  TableReader(const Content& content, const std::string& where) : content_(content), where_(where) {}

  uint64_t position() const { return position_; }
  uint64_t number() { return little_endian_at(bytes(8), 0, 8); }
  std::string bytes(uint64_t count) {
    if (count > content_.size() - position_) throw Error(where_ + " is truncated: it ends inside its table");
    if (position_ + count > read_.size())
      read_ += content_.read(read_.size(), std::min(page_size, content_.size() - read_.size()));
    position_ += count;
    return read_.substr(position_ - count, count);
  }

 private:
  const Content& content_;
  const std::string& where_;
  std::string read_;
  uint64_t position_ = 0;
};

// The triple has three or four parts, depending on the compiler, so the target is recognised by its spelling.
std::string target_of(const std::string& id) {
  if (id.ends_with("-amdgcnspirv")) return "amdgcnspirv";
  const size_t start = id.find("-gfx");
  return start == std::string::npos || id.starts_with("host-") ? "" : id.substr(start + 1);
}

std::vector<TableRow> read_table(TableReader& table, const std::string& where) {
  if (table.bytes(bundle_magic.size()) != bundle_magic)
    throw Error(where + " does not begin as an offload bundle does");
  const uint64_t count = table.number();
  if (count == 0) throw Error(where + " is inconsistent: it has no entries");
  if (count > most_bundle_entries)
    throw Error(fmt::format("{} claims {} entries; the limit is {}", where, count, most_bundle_entries));

  std::vector<TableRow> rows(count);
  std::set<std::string> ids;
  for (TableRow& row : rows) {
    row.offset = table.number();
    row.size = table.number();
    const uint64_t length = table.number();
    if (length == 0 || length > longest_id)
      throw Error(fmt::format("{} is inconsistent: an entry's id is {} bytes long", where, length));
    row.id = table.bytes(length);
    if (!std::ranges::all_of(row.id, [](char c) { return c > ' ' && c <= '~'; }))
      throw Error(where + " is inconsistent: an entry's id is not text");
    if (!ids.insert(row.id).second)
      throw Error(fmt::format("{} is inconsistent: it has two entries for {}", where, row.id));
  }
  return rows;
}

// Throws if a payload overlaps the table or another payload, or is cut off. Returns where the last one ends.
uint64_t check_extents(std::vector<TableRow> rows, uint64_t table_end, uint64_t available,
                       const std::string& where) {
  std::ranges::sort(rows, {}, &TableRow::offset);
  uint64_t end = table_end;
  for (const TableRow& row : rows) {
    if (row.size == 0) continue;
    if (row.offset > available || row.size > available - row.offset) {
      throw Error(fmt::format("{} is truncated: {} is {} bytes at offset {}, but there are only {}", where,
                              row.id, row.size, row.offset, available));
    }
    if (row.offset < end)
      throw Error(fmt::format("{} is inconsistent: {} overlaps what lies before it", where, row.id));
    end = row.offset + row.size;
  }
  return end;
}

Bundle read_plain_bundle(const Content& content, const std::string& where) {
  TableReader table(content, where);
  const std::vector<TableRow> rows = read_table(table, where);
  Bundle bundle;
  bundle.stored = content.slice(0, check_extents(rows, table.position(), content.size(), where));
  uint64_t offsets = 0;
  for (const TableRow& row : rows) {
    bundle.entries.push_back({.id = row.id, .target = target_of(row.id), .offset = row.offset});
    if (row.size == 0) continue;
    bundle.entries.back().payload = content.slice(row.offset, row.size);
    offsets |= row.offset;
  }
  bundle.alignment = alignment_of(offsets);
  return bundle;
}

}  // namespace

bool starts_with_bundle(const Content& content) {
  return content.starts_with(bundle_magic) || is_compressed_bundle(content);
}

Bundle read_bundle(const Content& content, const std::string& where) {
  if (!is_compressed_bundle(content)) return read_plain_bundle(content, where);
  const CompressedBundle compressed = read_compressed_bundle(content, where);
  Bundle bundle;
  try {
    bundle = read_plain_bundle(Content::of_source(compressed.plain), where);
  } catch (const Error&) {
    // If the stream is damaged, that is the cause to name.
    compressed.plain->run_through({}, {});
    throw;
  }
  compressed.plain->rewind();
  bundle.stream = compressed.plain;
  bundle.stored = compressed.stored;
  bundle.compression = compressed.compression;
  return bundle;
}

bool is_unlinked(const Bundle& bundle) {
  bool has_code = false;
  for (const BundleEntry& entry : bundle.entries) {
    if (entry.target.empty() || entry.payload.size() == 0) continue;
    // HIP compiles this target's code as it loads it.
    if (entry.target == "amdgcnspirv" || !is_unlinked(entry.payload)) return false;
    has_code = true;
  }
  return has_code;
}

void check_stream(Bundle& bundle, const std::function<void()>& meanwhile) {
  if (!bundle.stream) return;
  // As the stream goes by, this collects each entry's ELF header and then the section table that it points
  // to. It also samples how much input had been consumed at each plain offset. Interpolating between the
  // samples gives the compressed size of the debug sections.
  std::vector<std::string> section_tables(bundle.entries.size());
  std::map<uint64_t, uint64_t> consumed_at{{0, 0}};
  const auto collect = [&](uint64_t offset, std::string_view bytes, uint64_t consumed) {
    const auto add_to = [&](std::string& part, uint64_t start, uint64_t size) {
      const uint64_t next = start + part.size();
      if (next >= offset && next - offset < bytes.size())
        part += bytes.substr(next - offset, size - part.size());
    };
    for (size_t i = 0; i < bundle.entries.size(); ++i) {
      BundleEntry& entry = bundle.entries[i];
      add_to(entry.head, entry.offset, entry.head_size());
      const auto [start, size] = section_table_of(entry.head);
      add_to(section_tables[i], entry.offset + start, size);
    }
    // zstd consumes a whole block before it gives out any of its bytes, so only the last sample for each
    // block is kept.
    if (consumed == std::prev(consumed_at.end())->second && consumed_at.size() > 1 && offset > 0)
      consumed_at.erase(std::prev(consumed_at.end()));
    consumed_at[offset + bytes.size()] = consumed;
  };
  bundle.stream->run_through(collect, meanwhile);

  const auto consumed_for = [&](uint64_t offset) {
    const auto after = consumed_at.upper_bound(offset);
    const auto [start, base] = *std::prev(after);
    return after == consumed_at.end()
               ? base
               : base + (after->second - base) * (offset - start) / (after->first - start);
  };
  for (size_t i = 0; i < bundle.entries.size(); ++i) {
    BundleEntry& entry = bundle.entries[i];
    const auto [start, size] = debug_range_in(section_tables[i]);
    if (start > entry.payload.size() || size > entry.payload.size() - start) continue;
    const uint64_t before = consumed_for(entry.offset + start);
    entry.debug_size = std::max(before, consumed_for(entry.offset + start + size)) - before;
  }
}

uint64_t debug_size_of(const Bundle& bundle) {
  uint64_t total = 0;
  for (const BundleEntry& entry : bundle.entries) {
    total += entry.debug_size;
    if (bundle.compression) continue;
    const uint64_t end = entry.payload.size();
    const auto [start, size] = section_table_of(entry.payload.read(0, entry.head_size()));
    if (start <= end && size <= end - start) total += debug_range_in(entry.payload.read(start, size)).second;
  }
  return std::min(total, bundle.stored.size());
}

void for_each_bundle(const Content& file, const std::string& where,
                     const std::function<void(Bundle)>& visit) {
  for (uint64_t offset = 0, count = 0; offset < file.size(); offset = skip_padding(file, offset)) {
    const Content rest = file.slice(offset, file.size() - offset);
    if (!starts_with_bundle(rest))
      throw Error(
          fmt::format("{} is inconsistent: no entry accounts for its bytes at offset {}", where, offset));
    if (++count > most_bundles_in_a_file)
      throw Error(fmt::format("{} has too many bundles; the limit is {}", where, most_bundles_in_a_file));
    Bundle bundle = read_bundle(rest, where);
    offset += bundle.stored.size();
    visit(std::move(bundle));
  }
}

std::vector<BundleEntry> laid_out(std::vector<BundleEntry> entries, uint64_t alignment) {
  uint64_t end = bundle_magic.size() + 8 + table_rows(entries).size();
  for (BundleEntry& entry : entries) {
    entry.offset = end + -end % alignment;
    end = entry.offset + entry.payload.size();
  }
  return entries;
}

std::string table_rows(const std::vector<BundleEntry>& entries) {
  std::string rows;
  for (const BundleEntry& entry : entries) {
    for (const uint64_t field : {entry.offset, entry.payload.size(), uint64_t{entry.id.size()}})
      append_little_endian(rows, field, 8);
    rows += entry.id;
  }
  return rows;
}

Content make_bundle(const std::vector<BundleEntry>& entries, uint64_t alignment) {
  const std::vector<BundleEntry> placed = laid_out(entries, alignment);
  Content bundle =
      Content::of_bytes(std::string(bundle_magic) + little_endian(placed.size(), 8) + table_rows(placed));
  for (const BundleEntry& entry : placed) {
    bundle.append(Content::of_zeros(entry.offset - bundle.size()));
    bundle.append(entry.payload);
  }
  return bundle;
}

uint64_t alignment_of(uint64_t offsets) { return uint64_t{1} << std::countr_zero(offsets | page_size); }

}  // namespace rockpack
