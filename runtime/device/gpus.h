// Finds the kinds of GPU in the user's machine. Where there is a driver, they are read from its files in
// /sys, which starts no runtime. So a program can still fork, or hide a GPU, after it has loaded the package.
// HSA_OVERRIDE_GFX_VERSION is read at that moment too, and so counts only if it is set before the import.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { most_gpus = 256, most_kinds = 16, longest_name = 64 };

typedef struct {
  char names[most_kinds][longest_name];  // "gfx90a"
  size_t count;
} Gpus;

typedef struct {
  Gpus kinds;
  unsigned char kind_of[most_gpus];  // For each GPU, in the runtime's order.
  size_t count;
} Machine;

// Whether a driver is present, in which case find_gpus() does not start the HSA runtime.
bool has_driver(void);
// Returns false if there may be GPUs that it cannot name.
bool find_gpus(Machine* machine);
// Whether HIP_VISIBLE_DEVICES and the like leave a GPU of this kind visible. It is true if that cannot be
// told.
bool is_visible(const Machine* machine, size_t kind);

// Adds the name unless it is there already, and returns its index.
size_t add_gpu(Gpus* gpus, const char* name);
