#define _GNU_SOURCE
#include "sites.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lookup.h"

static void add(FILE* sites, const char* folder, size_t size) {
  fprintf(sites, "%.*s%s%c", (int)size, folder, size == 0 ? "." : "", '\0');
}

// Adds sys.path, and returns false if it cannot be read. That needs the GIL, which both an import and ctypes
// hold while they load a library. A thread that does not hold it must not wait for it here, inside the
// dynamic loader, since that could deadlock.
static bool add_pythons_path(FILE* sites) {
  int (*holds_lock)(void) = look_up("PyGILState_Check");
  void* (*thread_state)(void) = look_up("PyThreadState_GetDict");
  if (!holds_lock || !thread_state || !holds_lock() || !thread_state()) return false;
  void* (*from_sys)(const char*) = look_up("PySys_GetObject");
  long (*size_of)(void*) = look_up("PyList_Size");
  void* (*item_of)(void*, long) = look_up("PyList_GetItem");
  void* (*encode)(void*) = look_up("PyUnicode_EncodeFSDefault");
  const char* (*text_of)(void*) = look_up("PyBytes_AsString");
  void (*release)(void*) = look_up("Py_DecRef");
  void (*forget_error)(void) = look_up("PyErr_Clear");
  void* path = from_sys("path");
  for (long i = 0; path && i < size_of(path); ++i) {
    void* folder = encode(item_of(path, i));
    if (folder) add(sites, text_of(folder), strlen(text_of(folder)));
    release(folder);
    forget_error();
  }
  forget_error();
  return true;
}

// Adds the user's site-packages. The loader's own path shows which Python version it was installed for.
static void add_users_site(FILE* sites, const char* loader) {
  const char* python = strstr(loader, "/lib/python3.");
  if (!python) python = strstr(loader, "/lib64/python3.");
  const char* base = getenv("PYTHONUSERBASE");
  const char* home = getenv("HOME");
  if (!python || getenv("PYTHONNOUSERSITE") || !(base || home)) return;
  python = strchr(python + 1, '/') + 1;
  fprintf(sites, "%s%s/lib/%.*s/site-packages%c", base ? base : home, base ? "" : "/.local",
          (int)strcspn(python, "/"), python, '\0');
}

// A program in a wheel has no sys.path, but it inherits the variables from which Python would make one.
static void add_commands_path(FILE* sites, const char* loader) {
  for (const char* list = getenv("PYTHONPATH"); list && *list;) {
    const size_t size = strcspn(list, ":");
    add(sites, list, size);
    list += size + (list[size] == ':');
  }
  add_users_site(sites, loader);
  // A program that is a symlink finds its libraries beside the real file, which may be in uv's cache, away
  // from the device packages. So each folder above the path by which it was started is tried too.
  const char* program = program_invocation_name;
  for (const char* end = program; *end; ++end)
    if (*end == '/' && end > program) add(sites, program, (size_t)(end - program));
}

char* list_sites(const char* loader) {
  char* text = NULL;
  size_t size = 0;
  FILE* sites = open_memstream(&text, &size);
  if (!sites) return NULL;
  if (!add_pythons_path(sites)) add_commands_path(sites, loader);
  // This ends the text with one more zero.
  fclose(sites);
  return text;
}
