// Plain parts are mapped behind a new table. Compressed ones are copied as they are: a zstd stream may have
// any number of frames, so the first holds the new table and each part follows in its own.
#define _GNU_SOURCE
#include "join.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// A zstd block holds at most 128 KiB.
enum { largest_table = 1 << 17, frame_header_size = 12 };

// With no bytes it only counts.
typedef struct {
  unsigned char* bytes;
  uint64_t size;
} Writer;

static void put(Writer* writer, const void* bytes, uint64_t size) {
  if (writer->bytes) memmove(writer->bytes + writer->size, bytes, size);
  writer->size += size;
}

static void put_number(Writer* writer, uint64_t value, int width) {
  for (int i = 0; i < width; ++i, value >>= 8) put(writer, &(unsigned char){(unsigned char)value}, 1);
}

static uint64_t page_size(void) { return (uint64_t)getpagesize(); }
static uint64_t whole_pages(uint64_t size) { return (size + page_size() - 1) / page_size() * page_size(); }

// A plain part comes with the rest of its first and last page.
static uint64_t lead_of(const Part* part) { return part->plain_size ? 0 : part->offset % page_size(); }
static uint64_t span_of(const Part* part) {
  return part->plain_size ? part->plain_size : whole_pages(lead_of(part) + part->size);
}

static void put_row(Writer* writer, const Entry* entry, const char* suffix) {
  put_number(writer, entry->offset, 8);
  put_number(writer, entry->size, 8);
  put_number(writer, entry->id_size + strlen(suffix), 8);
  put(writer, entry->id, entry->id_size);
  put(writer, suffix, strlen(suffix));
}

// `start` is where the first part lies in the plain bundle.
static void put_table(Writer* writer, const Part* parts, size_t count, const Gpus* unserved, uint64_t start) {
  put(writer, "__CLANG_OFFLOAD_BUNDLE__", 24);
  Writer count_field = *writer;
  put_number(writer, 0, 8);
  uint64_t rows = 0;
  Entry model = {0};
  bool runs_anywhere = false;
  for (size_t i = 0; i < count; start += span_of(&parts[i++])) {
    uint64_t at = 0;
    for (Entry entry; next_entry(&parts[i], &at, &entry);) {
      const char* gpu = find_in_id(&entry, "-gfx");
      const bool is_spirv = find_in_id(&entry, "amdgcnspirv");
      // Every part has the host's entry.
      if (i > 0 && !gpu && !is_spirv) continue;
      entry.offset = start + (entry.size > 0 ? lead_of(&parts[i]) + entry.offset : 0);
      put_row(writer, &entry, "");
      ++rows;
      runs_anywhere |= is_spirv;
      if (gpu && entry.size > 0)
        model = (Entry){entry.offset, entry.size, entry.id, (uint64_t)(gpu + 1 - entry.id)};
    }
  }
  for (size_t i = 0; model.id && !runs_anywhere && i < unserved->count; ++i, ++rows)
    put_row(writer, &model, unserved->names[i]);
  put_number(&count_field, rows, 8);
}

static Joined reserve(uint64_t size) {
  // HIP reads a page from a bundle's start.
  size = size < page_size() ? page_size() : size;
  void* bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return (Joined){bytes == MAP_FAILED ? NULL : bytes, size};
}

static Joined join_plain(const Part* parts, size_t count, const Gpus* unserved, uint64_t table_size) {
  uint64_t at = whole_pages(table_size);
  uint64_t size = at;
  for (size_t i = 0; i < count; ++i) size += span_of(&parts[i]);
  const Joined joined = reserve(size);
  if (!joined.bytes) return joined;
  put_table(&(Writer){joined.bytes, 0}, parts, count, unserved, at);
  for (size_t i = 0; i < count; at += span_of(&parts[i++])) {
    if (mmap(joined.bytes + at, span_of(&parts[i]), PROT_READ, MAP_PRIVATE | MAP_FIXED,
             parts[i].file->descriptor, (off_t)(parts[i].offset - lead_of(&parts[i]))) != MAP_FAILED)
      continue;
    munmap(joined.bytes, joined.size);
    return (Joined){0};
  }
  return joined;
}

static const unsigned char* bytes_of(const Part* part) { return part->file->bytes + part->offset; }

// comgr's cache knows a compressed bundle by its header alone, so the hash must tell joined ones apart.
static uint64_t mixed(uint64_t hash, const unsigned char* bytes, uint64_t size) {
  while (size-- > 0) hash = (hash ^ *bytes++) * 0x100000001b3;
  return hash;
}

// formats/compressed_bundle.cc gives the header.
static Joined join_compressed(const Part* parts, size_t count, const Gpus* unserved, uint64_t table_size) {
  const unsigned char* first = bytes_of(&parts[0]);
  const uint64_t version = number_at(first + 4, 2);
  if (memcmp(first, "CCOB", 4) != 0 || (version != 2 && version != 3) || number_at(first + 6, 2) != 1)
    return (Joined){0};
  const int width = version == 3 ? 8 : 4;
  const uint64_t header_size = 16 + 2 * (uint64_t)width;
  uint64_t size = header_size + frame_header_size + table_size;
  uint64_t plain_size = table_size;
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < count; ++i) {
    if (parts[i].size < header_size || memcmp(bytes_of(&parts[i]), first, 8) != 0) return (Joined){0};
    size += parts[i].size - header_size;
    plain_size += parts[i].plain_size;
    hash = mixed(hash, bytes_of(&parts[i]), header_size);
  }
  const Joined joined = version == 2 && (size | plain_size) >> 32 ? (Joined){0} : reserve(size);
  if (!joined.bytes) return joined;

  // The frame has one segment, a size of four bytes, and one block, which is raw and the last.
  Writer writer = {joined.bytes, header_size};
  put(&writer, "\x28\xb5\x2f\xfd\xa0", 5);
  put_number(&writer, table_size, 4);
  put_number(&writer, table_size << 3 | 1, 3);
  put_table(&writer, parts, count, unserved, table_size);
  hash = mixed(hash, joined.bytes + writer.size - table_size, table_size);
  for (size_t i = 0; i < count; ++i)
    put(&writer, bytes_of(&parts[i]) + header_size, parts[i].size - header_size);

  writer.size = 0;
  put(&writer, first, 8);
  put_number(&writer, size, width);
  put_number(&writer, plain_size, width);
  put_number(&writer, hash, 8);
  return joined;
}

Joined join_parts(const Part* parts, size_t count, const Gpus* unserved) {
  const bool is_compressed = parts[0].plain_size > 0;
  for (size_t i = 1; i < count; ++i)
    if ((parts[i].plain_size > 0) != is_compressed) return (Joined){0};
  Writer table = {0};
  put_table(&table, parts, count, unserved, 0);
  if (table.size > largest_table) return (Joined){0};
  return (is_compressed ? join_compressed : join_plain)(parts, count, unserved, table.size);
}
