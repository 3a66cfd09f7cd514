// The setter: a library that goes into users' packages, and sets the package's environment variables when it
// is loaded. The libraries that read those variables link to it, so the dynamic loader runs its constructor
// before theirs.
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// rockpack writes the variables into this section of its copy of the library. Each has five strings: its
// name, its marker's name, the separator if it holds a list, a text, and a path from the library's folder
// that is put after the text. A fixed value has an empty path. An empty name ends the table.
__attribute__((section(".rockpack_environment"), used)) static char table[8192] = "";

// dladdr() would do, but it was in another library before glibc 2.34.
static int find_self(struct dl_phdr_info* file, size_t size, void* result) {
  (void)size;
  for (int i = 0; i < file->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &file->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD &&
        (ElfW(Addr))table - file->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
      *(const char**)result = file->dlpi_name;
      return 1;
    }
  }
  return 0;
}

// Null if there is no memory.
static char* locate(const char* self, const char* relative, const char* separator) {
  const char* slash = strrchr(self, '/');
  char* path = NULL;
  if (asprintf(&path, "%.*s%s", slash ? (int)(slash + 1 - self) : 0, self, relative) < 0) return NULL;
  char* real = realpath(path, NULL);
  if (real) {
    free(path);
    path = real;
  }
  // A list has no way to quote its separator. A path that contains one is therefore given as /proc/PID/fd/N,
  // with a descriptor that stays open.
  const int descriptor = *separator && strstr(path, separator) ? open(path, O_PATH | O_CLOEXEC) : -1;
  if (descriptor < 0) return path;
  free(path);
  return asprintf(&path, "/proc/%d/fd/%d", (int)getpid(), descriptor) < 0 ? NULL : path;
}

// Sets `name` to `first` and `second`, with the separator between them if neither is empty.
static void set_joined(const char* name, const char* first, int first_size, const char* separator,
                       const char* second) {
  char* value = NULL;
  if (asprintf(&value, "%.*s%s%s", first_size, first, first_size > 0 && *second ? separator : "", second) < 0)
    return;
  setenv(name, value, 1);
  free(value);
}

static int is_first(const char* item, const char* list, const char* separator) {
  const size_t size = strlen(item);
  return strncmp(list, item, size) == 0 && (!list[size] || list[size] == *separator);
}

// The marker is a second variable, which records the part of the value that packages have set, in this
// process or in a parent. Anything else in the value is the user's. It is never changed, and in a list it
// stays first.
static void set(const char* name, const char* marker, const char* separator, const char* item) {
  const char* value = getenv(name);
  const char* ours = getenv(marker);
  if (!*separator) {
    if (value && (!ours || strcmp(value, ours) != 0)) return;
    setenv(name, item, 1);
    setenv(marker, item, 1);
    return;
  }
  if (!value) value = "";
  int size = (int)strlen(value);
  const int our_size = ours ? (int)strlen(ours) : 0;
  if (!ours || our_size > size || strcmp(value + size - our_size, ours) != 0) ours = "";
  if (!*item || is_first(item, ours, separator)) return;
  if (*ours) size -= our_size + (our_size < size ? (int)strlen(separator) : 0);
  set_joined(marker, item, (int)strlen(item), separator, ours);
  ours = getenv(marker);
  if (ours) set_joined(name, value, size, separator, ours);
}

static const char* take(const char** next) {
  const char* text = *next;
  *next += strlen(text) + 1;
  return text;
}

__attribute__((constructor)) static void set_variables(void) {
  const char* self = NULL;
  // The table is filled in after compiling, so the compiler must not assume that it is empty.
  const char* volatile start = table;
  if (!dl_iterate_phdr(find_self, (void*)&self)) return;
  for (const char* next = start; *next;) {
    const char* name = take(&next);
    const char* marker = take(&next);
    const char* separator = take(&next);
    const char* text = take(&next);
    const char* relative = take(&next);
    char* path = *relative ? locate(self, relative, separator) : strdup("");
    char* item = NULL;
    if (path && asprintf(&item, "%s%s", text, path) >= 0) {
      set(name, marker, separator, item);
      free(item);
    }
    free(path);
  }
}
