// Joins the parts from several code files into one bundle. HIP takes a single bundle for all GPUs, so this is
// needed on a machine with several kinds of GPU.
#pragma once

#include "code_file.h"
#include "gpus.h"

typedef struct {
  unsigned char* bytes;  // A mapping; null if the parts do not go together, or there is no memory.
  uint64_t size;
} Joined;

// Each GPU in `unserved` gets an entry with `no_code`.
Joined join_parts(const Part* parts, size_t count, const Gpus* unserved);
