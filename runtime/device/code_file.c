#include "code_file.h"

#include <string.h>

enum { row_size = 40, entry_size = 24, page_size = 4096 };

uint64_t number_at(const unsigned char* bytes, int width) {
  uint64_t value = 0;
  while (width-- > 0) value = value << 8 | bytes[width];
  return value;
}

static bool fits(uint64_t offset, uint64_t size, uint64_t room) {
  return offset <= room && size <= room - offset;
}

uint64_t bundle_count(const CodeFile* file) { return number_at(file->bytes + 40, 8); }

bool find_part(const CodeFile* file, uint64_t number, Part* part) {
  if (number >= bundle_count(file)) return false;
  const unsigned char* row = file->bytes + code_header_size + number * row_size;
  const uint64_t table = number_at(row + 24, 8);
  part->file = file;
  part->offset = number_at(row, 8);
  part->size = number_at(row + 8, 8);
  part->plain_size = number_at(row + 16, 8);
  part->table_size = number_at(row + 32, 8);
  part->table = fits(table, part->table_size, file->size) ? file->bytes + table : NULL;
  return part->size > 0;
}

bool next_entry(const Part* part, uint64_t* at, Entry* entry) {
  if (!fits(*at, entry_size, part->table_size)) return false;
  const unsigned char* row = part->table + *at;
  entry->offset = number_at(row, 8);
  entry->size = number_at(row + 8, 8);
  entry->id_size = number_at(row + 16, 8);
  entry->id = (const char*)row + entry_size;
  if (!fits(*at + entry_size, entry->id_size, part->table_size)) return false;
  *at += entry_size + entry->id_size;
  return true;
}

static bool is_consistent(const Part* part) {
  // HIP reads a page from a bundle's start, however short the bundle is.
  if (!part->table || !fits(part->offset, part->size, part->file->size - page_size)) return false;
  uint64_t at = 0;
  for (Entry entry; next_entry(part, &at, &entry);)
    if (entry.size > 0 && !fits(entry.offset, entry.size, part->plain_size ? part->plain_size : part->size))
      return false;
  return at > 0 && at == part->table_size;
}

const char* fault_of(const CodeFile* file, const char* build) {
  if (file->size < code_header_size) return "is truncated";
  if (memcmp(file->bytes, "RKPKCODE", 8) != 0) return "holds no device code";
  if (number_at(file->bytes + 8, 8) != 1 || memcmp(file->bytes + 16, build, build_length) != 0)
    return "is from another build";
  if (file->size < number_at(file->bytes + 32, 8)) return "is truncated";
  if (file->size > number_at(file->bytes + 32, 8) || file->size < page_size ||
      bundle_count(file) > (file->size - code_header_size) / row_size)
    return "is damaged";
  Part part;
  for (uint64_t number = 0; number < bundle_count(file); ++number)
    if (find_part(file, number, &part) && !is_consistent(&part)) return "is damaged";
  return NULL;
}

const char* find_in_id(const Entry* entry, const char* text) {
  const size_t size = strlen(text);
  for (uint64_t at = 0; fits(at, size, entry->id_size); ++at)
    if (memcmp(entry->id + at, text, size) == 0) return entry->id + at;
  return NULL;
}

bool serves_every_mode(const Part* part) {
  uint64_t at = 0;
  for (Entry entry; next_entry(part, &at, &entry);)
    if (entry.size > 0 && find_in_id(&entry, "-gfx") && !find_in_id(&entry, ":")) return true;
  return false;
}
