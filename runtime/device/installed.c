#define _GNU_SOURCE
#include "installed.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sites.h"

const char* file_name_of(const char* path) {
  const char* slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

// Null if there is no memory.
static char* path_in(const char* folder, size_t folder_size, const char* path) {
  char* whole = NULL;
  return asprintf(&whole, "%.*s/%s", (int)folder_size, folder, path) < 0 ? NULL : whole;
}

static char* beside_loader(const Host* host, const char* path) {
  return path_in(host->loader, (size_t)(file_name_of(host->loader) - 1 - host->loader), path);
}

static bool exists_beside_loader(const Host* host, const char* path) {
  char* whole = beside_loader(host, path);
  const bool exists = whole && access(whole, F_OK) == 0;
  free(whole);
  return exists;
}

void unmap(CodeFile* file) {
  if (file->bytes) munmap((void*)file->bytes, file->size);
  free((void*)file->path);
  free(file);
}

// Tries to map one code file. It takes ownership of `path`. If several files have faults, `found` keeps the
// first.
static void try_file(char* path, const char* build, Installed* found) {
  CodeFile* file = path ? calloc(1, sizeof *file) : NULL;
  if (!file) {
    free(path);
    return;
  }
  file->path = path;
  const char* fault = NULL;
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0) {
    file->size = (uint64_t)lseek(descriptor, 0, SEEK_END);
    void* bytes = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    file->bytes = bytes == MAP_FAILED ? NULL : bytes;
    fault = file->bytes || file->size == 0 ? fault_of(file, build) : "cannot be mapped";
    if (!fault) found->file = file;
  } else if (errno != ENOENT && errno != ENOTDIR) {
    fault = "cannot be opened";
  }
  if (fault && !found->fault && asprintf(&found->fault, "%s %s", path, fault) < 0) found->fault = NULL;
  if (!found->file) unmap(file);
}

// A wheel's code file lies in a folder of its own at the top of site-packages, so its path from the loader
// starts with "../". The rest of that path is tried in each of the other folders.
static void try_other_sites(const Host* host, const char* path, Installed* found) {
  const char* from_top = path;
  while (strncmp(from_top, "../", 3) == 0) from_top += 3;
  char* sites = from_top == path ? NULL : list_sites(host->loader);
  for (const char* site = sites; site && *site && !found->file; site = next_string(site))
    if (access(site, X_OK) == 0) try_file(path_in(site, strlen(site), from_top), host->build, found);
  free(sites);
}

Installed find_installed(const Host* host, DevicePackage package) {
  Installed found = {0};
  try_file(beside_loader(host, package.code), host->build, &found);
  const bool is_beside_host = found.file;
  // If the code file beside the host package is from another build, so are the kernel files there. The
  // libraries would read those, so good code from elsewhere would not help.
  if (!found.file && !(found.fault && package.data)) try_other_sites(host, package.code, &found);
  if (!found.file) return found;
  free(found.fault);
  return (Installed){
      .file = found.file,
      .lacks_data = package.data && !(is_beside_host && exists_beside_loader(host, package.data))};
}

bool has_leftovers(const Host* host, Device model, const char* gpu) {
  char* path = NULL;
  size_t size = 0;
  const char* rest = first_package(model).code;
  FILE* stream = rest ? open_memstream(&path, &size) : NULL;
  if (!stream) return false;
  for (const char* name; (name = strstr(rest, model.gpu)); rest = name + strlen(model.gpu))
    fprintf(stream, "%.*s%s", (int)(name - rest), rest, gpu);
  fputs(rest, stream);
  fclose(stream);
  if (!path) return false;
  Installed found = {0};
  try_file(beside_loader(host, path), host->build, &found);
  // Up to release 0.3, a wheel's code file lay in the loader's own folder.
  if (!found.file) try_file(beside_loader(host, file_name_of(path)), host->build, &found);
  const bool is_refused = found.fault;
  if (found.file) unmap(found.file);
  free(found.fault);
  free(path);
  return is_refused;
}
