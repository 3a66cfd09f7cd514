// Finds things in the libraries that the process has loaded, such as the functions of HIP and HSA.
#pragma once

#include <link.h>
#include <stdbool.h>

// Looks a symbol up in the libraries that this copy of the loader can see. Null if none has it.
void* look_up(const char* name);
// The same, but falls back on any HIP in the process. HIP may be outside this copy's scope, as when a library
// that does not use HIP has made this copy global.
void* look_up_in_rocm(const char* name);

static inline bool holds_address(const struct dl_phdr_info* library, const void* address) {
  for (int i = 0; i < library->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &library->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD &&
        (ElfW(Addr))address - library->dlpi_addr - segment->p_vaddr < segment->p_memsz)
      return true;
  }
  return false;
}

// For a function that split libraries call in place of one of HIP's.
#define EXPORTED __attribute__((visibility("default")))

// Declares the variable `hip`, a pointer to HIP's function `name`, with the same type as our function `ours`.
// The lookup is cached. Threads may race to make it, which is harmless.
#define HIP_FUNCTION(ours, name)             \
  static _Atomic(__typeof__(&(ours))) found; \
  if (!found) found = look_up_in_rocm(name); \
  __typeof__(&(ours)) hip = found
