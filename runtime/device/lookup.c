#define _GNU_SOURCE
#include "lookup.h"

#include <dlfcn.h>
#include <string.h>

// glibc 2.34 moved these from libdl into libc, with new symbol versions. The old versions are asked for, so
// that the loader works with any glibc. They are weak, since the loader does not link to libdl. On an older
// glibc, HIP and Python bring that, and a process with neither has nothing to look up.
#pragma weak dlopen
#pragma weak dlsym
#if __GLIBC_PREREQ(2, 34) && defined(__x86_64__)
__asm__(".symver dlopen, dlopen@GLIBC_2.2.5\n.symver dlsym, dlsym@GLIBC_2.2.5");
#elif __GLIBC_PREREQ(2, 34) && defined(__aarch64__)
__asm__(".symver dlopen, dlopen@GLIBC_2.17\n.symver dlsym, dlsym@GLIBC_2.17");
#endif

// dlsym searches the scope of the library that calls it. `volatile` prevents a tail call, which would make
// our own caller seem to be that library.
void* look_up(const char* name) {
  void* volatile address = dlsym ? dlsym(RTLD_DEFAULT, name) : NULL;
  return address;
}

static int find_hip(struct dl_phdr_info* library, size_t size, void* path) {
  (void)size;
  if (!strstr(library->dlpi_name, "/libamdhip64")) return 0;
  *(const char**)path = library->dlpi_name;
  return 1;
}

void* look_up_in_rocm(const char* name) {
  void* address = look_up(name);
  const char* path = NULL;
  if (address || !dlopen || !dl_iterate_phdr(find_hip, (void*)&path)) return address;
  void* hip = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  return hip ? dlsym(hip, name) : NULL;
}
