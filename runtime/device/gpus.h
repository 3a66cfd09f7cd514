// The kinds of GPU in this machine. Where there is a driver, finding them starts nothing, so that a program
// can still fork, or hide a GPU, after it has loaded the package.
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

// Whether find_gpus would leave the runtime alone.
bool has_driver(void);
// Returns false if there may be GPUs that it cannot name.
bool find_gpus(Machine* machine);
// Whether HIP_VISIBLE_DEVICES and its kin show a GPU of this kind, or may do so.
bool is_visible(const Machine* machine, size_t kind);

// Adds nothing twice. Returns its place.
size_t add_gpu(Gpus* gpus, const char* name);
