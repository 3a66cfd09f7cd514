// Reads a code file, in which a device package has its GPU's share of each of the host package's bundles.
// formats/split_code.cc describes the format.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { build_length = 16, code_header_size = 48 };

typedef struct {
  const unsigned char* bytes;
  uint64_t size;
  const char* path;
} CodeFile;

// The share of one of the host package's bundles that one code file has. It is a valid bundle itself.
typedef struct {
  const CodeFile* file;
  uint64_t offset;
  uint64_t size;
  uint64_t plain_size;  // 0 unless it is compressed.
  const unsigned char* table;
  uint64_t table_size;
} Part;

// A row of a bundle's table.
typedef struct {
  uint64_t offset;
  uint64_t size;
  const char* id;  // It is not NUL-terminated.
  uint64_t id_size;
} Entry;

// Reads a little-endian number of `width` bytes.
uint64_t number_at(const unsigned char* bytes, int width);

// Returns null if the file is intact and belongs to this build, and otherwise a phrase such as "is
// truncated". It checks only the index, so that the code itself is not paged in. The functions below may be
// used only on a file that has passed.
const char* fault_of(const CodeFile* file, const char* build);

uint64_t bundle_count(const CodeFile* file);
bool find_part(const CodeFile* file, uint64_t number, Part* part);
// Steps through a part's table. `*at` must start as 0. Returns false after the last row.
bool next_entry(const Part* part, uint64_t* at, Entry* entry);
// Where the id has this text, or null.
const char* find_in_id(const Entry* entry, const char* text);
// Whether the part has code that runs with any setting of xnack and sramecc.
bool serves_every_mode(const Part* part);
