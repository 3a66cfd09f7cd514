// A joined bundle is a new table followed by the parts, which are mapped from their files rather than copied.
// Compressed parts are not decompressed either. A zstd stream may have any number of frames, so the new table
// goes into a first frame, and each part's own frames follow.
#define _GNU_SOURCE
#include "join.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "no_code.h"

// The new table has to fit into one zstd block, which holds at most 128 KiB.
enum { largest_table = 1 << 17, frame_header_size = 12, gap_header_size = 8 };
// Parts smaller than this are copied. HIP reads the process's list of mappings for each bundle, so a mapping
// for every small part would slow it down.
enum { least_mapped = 1 << 17 };

// If `bytes` is null, nothing is written and only the size is counted.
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

// Maps a range of the code file at `place`. The file is opened again, since the program might have closed a
// descriptor that was kept. An installer may have replaced the file in the meantime, so its header and size
// are compared first.
static bool map_again(const CodeFile* file, unsigned char* place, uint64_t offset, uint64_t size) {
  const int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  unsigned char header[code_header_size];
  const bool is_mapped =
      pread(descriptor, header, sizeof header, 0) == sizeof header &&
      memcmp(header, file->bytes, sizeof header) == 0 &&
      lseek(descriptor, 0, SEEK_END) == (off_t)file->size &&
      mmap(place, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor, (off_t)offset) != MAP_FAILED;
  close(descriptor);
  return is_mapped;
}

// Appends a range of a code file. The whole pages of a large range are mapped, and only its two ends are
// copied. For that, the writer must be at the same offset within a page as the range is in the file.
static void put_code(Writer* writer, const CodeFile* file, uint64_t offset, uint64_t size) {
  const uint64_t head = whole_pages(offset) - offset;
  const uint64_t middle = size < least_mapped ? 0 : (size - head) / page_size() * page_size();
  if (middle == 0 || !writer->bytes ||
      !map_again(file, writer->bytes + writer->size + head, offset + head, middle)) {
    put(writer, file->bytes + offset, size);
    return;
  }
  put(writer, file->bytes + offset, head);
  writer->size += middle;
  put(writer, file->bytes + offset + head + middle, size - head - middle);
}

// An uncompressed part gets whole pages to itself, and keeps its offset within the first. These give that
// offset, and the room that a part takes in the uncompressed bundle.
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

// Writes the bundle's header and table, followed by a copy of `no_code`. `size` is the size of all that, as
// counted by an earlier call. `start` is the offset of the first part in the uncompressed bundle.
static void put_table(Writer* writer, const Part* parts, size_t count, const Gpus* unserved, uint64_t size,
                      uint64_t start) {
  const uint64_t beginning = writer->size;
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
      // Every part has the entry for host code, and only the first is kept.
      if (i > 0 && !gpu && !is_spirv) continue;
      entry.offset = start + (entry.size > 0 ? lead_of(&parts[i]) + entry.offset : 0);
      put_row(writer, &entry, "");
      ++rows;
      runs_anywhere |= is_spirv;
      if (gpu && entry.size > 0)
        model = (Entry){size - sizeof no_code, sizeof no_code, entry.id, (uint64_t)(gpu + 1 - entry.id)};
    }
  }
  for (size_t i = 0; model.id && !runs_anywhere && i < unserved->count; ++i, ++rows)
    put_row(writer, &model, unserved->names[i]);
  put_number(&count_field, rows, 8);
  writer->size += (beginning - writer->size) % _Alignof(NoCode);
  put(writer, &no_code, sizeof no_code);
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
  put_table(&(Writer){joined.bytes, 0}, parts, count, unserved, table_size, at);
  for (size_t i = 0; i < count; at += span_of(&parts[i++]))
    put_code(&(Writer){joined.bytes, at + lead_of(&parts[i])}, parts[i].file, parts[i].offset, parts[i].size);
  return joined;
}

static const unsigned char* bytes_of(const Part* part) { return part->file->bytes + part->offset; }

// FNV-1a. comgr's cache identifies a compressed bundle by its header alone, so the hash in the header must
// differ between joined bundles.
static uint64_t mixed(uint64_t hash, const unsigned char* bytes, uint64_t size) {
  while (size-- > 0) hash = (hash ^ *bytes++) * 0x100000001b3;
  return hash;
}

// Appends each part's zstd frames. A large part is preceded by a skippable frame as padding, which brings it
// to the same offset within a page as in its file, so that it can be mapped.
static void put_frames(Writer* writer, const Part* parts, size_t count, uint64_t header_size) {
  for (const Part* part = parts; part < parts + count; ++part) {
    const uint64_t offset = part->offset + header_size;
    if (part->size >= least_mapped) {
      const uint64_t gap = (offset - writer->size - gap_header_size) % page_size();
      put(writer, "\x50\x2a\x4d\x18", 4);
      put_number(writer, gap, 4);
      writer->size += gap;
    }
    put_code(writer, part->file, offset, part->size - header_size);
  }
}

// formats/compressed_bundle.cc describes the header. Only zstd, in versions 2 and 3 of the format, can be
// joined.
static Joined join_compressed(const Part* parts, size_t count, const Gpus* unserved, uint64_t table_size) {
  const unsigned char* first = bytes_of(&parts[0]);
  const uint64_t version = number_at(first + 4, 2);
  if (memcmp(first, "CCOB", 4) != 0 || (version != 2 && version != 3) || number_at(first + 6, 2) != 1)
    return (Joined){0};
  const int width = version == 3 ? 8 : 4;
  const uint64_t header_size = 16 + 2 * (uint64_t)width;
  uint64_t plain_size = table_size;
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < count; ++i) {
    if (parts[i].size < header_size || memcmp(bytes_of(&parts[i]), first, 8) != 0) return (Joined){0};
    plain_size += parts[i].plain_size;
    hash = mixed(hash, bytes_of(&parts[i]), header_size);
  }
  Writer counter = {NULL, header_size + frame_header_size + table_size};
  put_frames(&counter, parts, count, header_size);
  const uint64_t size = counter.size;
  const Joined joined = version == 2 && (size | plain_size) >> 32 ? (Joined){0} : reserve(size);
  if (!joined.bytes) return joined;

  // The table's zstd frame: the magic, a descriptor for a single segment with a four-byte size, that size,
  // and the header of one block, which is uncompressed and the last.
  Writer writer = {joined.bytes, header_size};
  put(&writer, "\x28\xb5\x2f\xfd\xa0", 5);
  put_number(&writer, table_size, 4);
  put_number(&writer, table_size << 3 | 1, 3);
  put_table(&writer, parts, count, unserved, table_size, table_size);
  hash = mixed(hash, joined.bytes + writer.size - table_size, table_size);
  put_frames(&writer, parts, count, header_size);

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
  put_table(&table, parts, count, unserved, 0, 0);
  if (table.size > largest_table) return (Joined){0};
  return (is_compressed ? join_compressed : join_plain)(parts, count, unserved, table.size);
}
