// The kinds of GPU in this machine. Where there is a driver, finding them starts nothing, so that a program
// can still fork, or hide a GPU, after it has loaded the package.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { most_kinds = 16, longest_name = 64 };

typedef struct {
  char names[most_kinds][longest_name];  // "gfx90a"
  size_t count;
} Gpus;

// Returns false if there may be GPUs that it cannot name.
bool find_gpus(Gpus* gpus);
// Adds nothing twice.
void add_gpu(Gpus* gpus, const char* name);

// What HIP_VISIBLE_DEVICES and its kin say.
bool may_hide_gpus(void);
bool hides_all_gpus(void);
