// Makes one bundle of several files' parts, for a machine with several kinds of GPU.
#pragma once

#include "code_file.h"
#include "gpus.h"

typedef struct {
  unsigned char* bytes;  // A mapping; null if the parts do not go together, or there is no memory.
  uint64_t size;
} Joined;

// Each of `unserved` is given `no_code`.
Joined join_parts(const Part* parts, size_t count, const Gpus* unserved);
