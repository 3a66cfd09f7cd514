// Finds things in the libraries that the process has loaded, such as the functions of HIP and HSA.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>

// glibc 2.34 moved dlsym into libc, with a new version. On older ones the runtimes bring libdl.
#if __GLIBC_PREREQ(2, 34) && defined(__x86_64__)
__asm__(".symver dlsym, dlsym@GLIBC_2.2.5");
#elif __GLIBC_PREREQ(2, 34) && defined(__aarch64__)
__asm__(".symver dlsym, dlsym@GLIBC_2.17");
#endif

// dlsym searches the scope of its caller, which a tail call would make another library.
static inline void* look_up(const char* name) {
  void* volatile address = dlsym(RTLD_DEFAULT, name);
  return address;
}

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

// Declares `hip` as HIP's function of that name, which has the type of ours. Threads may race to find it.
#define HIP_FUNCTION(ours, name)             \
  static _Atomic(__typeof__(&(ours))) found; \
  if (!found) found = look_up(name);         \
  __typeof__(&(ours)) hip = found
