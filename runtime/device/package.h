// A host package, with its device packages. Only constructors find packages and bundles, and the dynamic
// loader runs those one at a time.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Package Package;

// The build of this copy of the loader. It does not end in a zero.
const char* own_build(void);

// The first call for a build maps its code, and says what is wrong with its device packages.
Package* find_package(const char* build);

// The part of that which needs no knowledge of the GPUs, for this copy's own package.
void tell_of_stale_kernel_files(void);

// A package that serves one GPU says nothing of another until a launch has failed. Any thread may call this.
void tell_of_unserved_gpus(void);

// Whether it has looked for a GPU of that name, and has found code for it.
bool serves(const Package* package, const char* gpu);
// Whether that goes for each GPU that the process can see.
bool serves_every_gpu(const Package* package);

typedef struct {
  const void* bytes;  // Null if no code for it is installed.
  bool is_whole;      // It has code for each GPU that the process can see.
} Bundle;

Bundle find_bundle(Package* package, uint64_t number);
