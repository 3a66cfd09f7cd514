// Reads a device package's code file, whose form formats/split_code.cc gives.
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

// What one file has of one of the host's bundles. It is a bundle itself.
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
  const char* id;  // It does not end in a zero.
  uint64_t id_size;
} Entry;

uint64_t number_at(const unsigned char* bytes, int width);

// Null if the file is whole and of this build; otherwise the words that follow its name in a message. It
// reads only the index, and the other functions count on it.
const char* fault_of(const CodeFile* file, const char* build);

uint64_t bundle_count(const CodeFile* file);
bool find_part(const CodeFile* file, uint64_t number, Part* part);
// `at` begins as 0. Returns false after the last row.
bool next_entry(const Part* part, uint64_t* at, Entry* entry);
// Where the id has this text, or null.
const char* find_in_id(const Entry* entry, const char* text);
// Whether it has code that asks for no setting of xnack or sramecc.
bool serves_every_mode(const Part* part);
