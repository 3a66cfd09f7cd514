// The loader's state for one host package: which of its device packages serve this machine's GPUs, and the
// bundles made from them. There are no locks. Packages and bundles are looked up only from constructors,
// which the dynamic loader runs one at a time.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Package Package;

// The name of the build that this copy of the loader belongs to. It is not NUL-terminated.
const char* own_build(void);

// The first call for a build finds the GPUs, maps their code files, and prints what is wrong with the device
// packages.
Package* find_package(const char* build);

// Prints a message if kernel files of another build lie in this copy's own package. Unlike find_package(), it
// does not look for GPUs.
void tell_of_stale_kernel_files(void);

// Prints what to install for the GPUs that have no device package. If a package serves one of the machine's
// GPUs, the user may not care about the others, so this is put off until a launch has failed. Any thread may
// call it.
void tell_of_unserved_gpus(void);

// Whether the loader has chosen code for a GPU of that name. It is false if the loader found no GPU at all.
bool serves(const Package* package, const char* gpu);
// Whether it serves every GPU that the process can see.
bool serves_every_gpu(const Package* package);

typedef struct {
  const void* bytes;  // Null if no code for it is installed.
  bool is_whole;      // It has code for each GPU that the process can see.
} Bundle;

Bundle find_bundle(Package* package, uint64_t number);
