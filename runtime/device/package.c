#define _GNU_SOURCE
#include "package.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "installed.h"
#include "join.h"
#include "lookup.h"

enum { most_files = 256 };

// A code file that was chosen for one GPU. Several GPUs may share a file.
typedef struct {
  const char* gpu;
  const char* path;
  CodeFile* file;
} Choice;

struct Package {
  Package* next;
  Host host;
  const char* list;
  Choice choices[most_files];  // Grouped by GPU, with each GPU's own file first.
  size_t choice_count;
  bool knows_gpus;
  bool found_no_gpu;
  Gpus visible;
  Gpus untold;  // The visible GPUs that have no package, and that the user has not been told about yet.
  atomic_bool has_told;
  Bundle* bundles;  // Those that have been asked for, by number.
};

static const char loader_stem[] = "librockpack_device_";
static Package* _Atomic packages;

// Each host package's copy of the loader has the build in its file name. Null for any other library.
static const char* build_in_name(const struct dl_phdr_info* library) {
  const char* name = strrchr(library->dlpi_name, '/');
  const size_t size = strlen(loader_stem);
  return name && strncmp(name + 1, loader_stem, size) == 0 && strlen(name + 1 + size) > build_length
             ? name + 1 + size
             : NULL;
}

static int find_own_build(struct dl_phdr_info* library, size_t size, void* result) {
  (void)size;
  if (!holds_address(library, loader_stem)) return 0;
  *(const char**)result = build_in_name(library);
  return 1;
}

const char* own_build(void) {
  const char* build = NULL;
  dl_iterate_phdr(find_own_build, (void*)&build);
  return build;
}

// Finds the copy of the loader that belongs to a build, since the device packages lie relative to that. It
// need not be this copy: a library's calls may bind to the copy of any host package in the process.
static int find_loader(struct dl_phdr_info* library, size_t size, void* result) {
  (void)size;
  Host* host = result;
  const char* build = build_in_name(library);
  if (!build || strncmp(build, host->build, build_length) != 0) return 0;
  host->loader = library->dlpi_name;
  return 1;
}

static CodeFile* mapped_already(const Package* package, const char* path, size_t choice_count) {
  for (size_t i = 0; i < choice_count; ++i)
    if (strcmp(package->choices[i].path, path) == 0) return package->choices[i].file;
  return NULL;
}

typedef enum { served, absent, refused } Outcome;

// Maps all the code files that a GPU needs. If one is missing or unusable, none is kept.
static Outcome choose(Package* package, Device device, bool tells_of_faults) {
  const size_t before = package->choice_count;
  const char* misplaced = NULL;
  Outcome outcome = served;
  for (DevicePackage each = first_package(device); each.code && outcome == served;
       each = next_package(each)) {
    if (package->choice_count == most_files) return refused;
    Installed found = {.file = mapped_already(package, each.code, before)};
    if (!found.file) found = find_installed(&package->host, each);
    if (found.file) package->choices[package->choice_count++] = (Choice){device.gpu, each.code, found.file};
    if (found.lacks_data) misplaced = each.data;
    if (found.fault && tells_of_faults) {
      dprintf(STDERR_FILENO, "%s: %s, so %s has no device code; uninstall its package, then %s\n",
              package->list, found.fault, device.gpu, device.advice);
    }
    outcome = found.file ? served : found.fault ? refused : absent;
    free(found.fault);
  }
  if (outcome == served && misplaced && tells_of_faults) {
    dprintf(STDERR_FILENO,
            "%s: the kernel files for %s, such as %s, are not in the package's own folders; %s\n",
            package->list, device.gpu, file_name_of(misplaced), device.repair);
  }
  while (outcome != served && package->choice_count > before) {
    const Choice* last = &package->choices[--package->choice_count];
    if (!mapped_already(package, last->path, before)) unmap(last->file);
  }
  return outcome;
}

static Device device_for(const Package* package, const char* gpu) {
  Device device = first_device(package->list);
  while (device.gpu && strcmp(device.gpu, gpu) != 0) device = next_device(device);
  return device;
}

// pip and uv install a release that lacks an extra with only a warning, and conda's solvers may remove a
// device package to make way for one. So an earlier release may well have had this GPU.
static void tell_of_absence(const Package* package, const char* gpu, const char* ending) {
  Device device = device_for(package, gpu);
  if (device.gpu) {
    dprintf(STDERR_FILENO, "%s: the device package for this machine's %s is not installed; %s%s\n",
            package->list, gpu, device.advice, ending);
    return;
  }
  dprintf(STDERR_FILENO, "%s: this release has no device package for this machine's %s, only for",
          package->list, gpu);
  for (device = first_device(package->list); device.gpu; device = next_device(device))
    dprintf(STDERR_FILENO, " %s", device.gpu);
  dprintf(STDERR_FILENO, "; install a release that has one%s\n", ending);
}

void tell_of_unserved_gpus(void) {
  for (Package* package = packages; package; package = package->next) {
    if (atomic_exchange(&package->has_told, true)) continue;
    for (size_t i = 0; i < package->untold.count; ++i)
      tell_of_absence(package, package->untold.names[i], ", or hide that GPU with HIP_VISIBLE_DEVICES");
  }
}

// For a machine with no GPU, or with GPUs that cannot be named, as under WSL. In the second case every device
// package that is installed is used.
static void choose_for_unnamed_gpus(Package* package) {
  const Device first = first_device(package->list);
  const bool is_known = package->knows_gpus;
  // With no GPU, HIP reads no bundle, so any will do. Taking those of just one GPU avoids having to join
  // them.
  for (Device device = first; device.gpu; device = next_device(device))
    if (choose(package, device, !is_known) == served && is_known) break;
  if (!is_known && package->choice_count == 0 && access("/dev/dxg", F_OK) == 0) {
    dprintf(STDERR_FILENO, "%s: no device package is installed; for a %s, %s\n", package->list, first.gpu,
            first.advice);
  }
}

static void choose_files(Package* package) {
  Machine machine;
  package->knows_gpus = find_gpus(&machine);
  const Gpus* gpus = &machine.kinds;
  package->found_no_gpu = package->knows_gpus && gpus->count == 0;
  if (!package->knows_gpus || gpus->count == 0) {
    choose_for_unnamed_gpus(package);
    return;
  }
  Outcome outcomes[most_kinds];
  bool serves_one = false;
  for (size_t i = 0; i < gpus->count; ++i) {
    // A hidden GPU gets its code too, since the program may change the variables before HIP starts.
    const bool is_shown = is_visible(&machine, i);
    const Device device = device_for(package, gpus->names[i]);
    outcomes[i] = device.gpu ? choose(package, device, is_shown) : absent;
    if (is_shown) add_gpu(&package->visible, gpus->names[i]);
    serves_one |= is_shown && outcomes[i] == served;
  }
  for (size_t i = 0; i < gpus->count; ++i) {
    if (outcomes[i] != absent || !is_visible(&machine, i)) continue;
    if (has_leftovers(&package->host, first_device(package->list), gpus->names[i])) {
      tell_of_absence(package, gpus->names[i], " (what is installed for that GPU is from another build)");
    } else if (serves_one) {
      add_gpu(&package->untold, gpus->names[i]);
    } else {
      tell_of_absence(package, gpus->names[i], "");
    }
  }
}

// The list is named like the loader, with .list in place of .so. Null if that loader is not loaded.
static char* path_of_list(const Host* host) {
  char* path = NULL;
  const char* loader = host->loader;
  return !loader || asprintf(&path, "%.*s.list", (int)strlen(loader) - 3, loader) < 0 ? NULL : path;
}

static Host host_of(const char* build) {
  Host host = {0};
  memmove(host.build, build, build_length);
  dl_iterate_phdr(find_loader, &host);
  return host;
}

static bool has_kernel_files(Device device) {
  DevicePackage each = first_package(device);
  while (each.code && !each.data) each = next_package(each);
  return each.code;
}

void tell_of_stale_kernel_files(void) {
  if (!own_build()) return;
  const int error = errno;
  const Host host = host_of(own_build());
  char* path = path_of_list(&host);
  const char* list = path ? read_device_list(path) : NULL;
  for (Device device = list ? first_device(list) : (Device){0}; device.gpu; device = next_device(device)) {
    if (has_kernel_files(device) && has_leftovers(&host, device, device.gpu))
      dprintf(STDERR_FILENO, "%s: the kernel files for %s are of another build; %s\n", list, device.gpu,
              device.advice);
  }
  free(path);
  errno = error;
}

static void open_package(Package* package) {
  char* path = path_of_list(&package->host);
  if (!path) {
    dprintf(STDERR_FILENO, "%s%s.so is not loaded, so its package has no device code\n", loader_stem,
            package->host.build);
    return;
  }
  package->list = read_device_list(path);
  if (package->list && first_device(package->list).gpu) {
    choose_files(package);
  } else {
    dprintf(STDERR_FILENO, "%s is missing or damaged, so its package has no device code\n", path);
  }
  free(path);
  if (package->choice_count > 0)
    package->bundles = calloc(bundle_count(package->choices[0].file), sizeof(Bundle));
}

Package* find_package(const char* build) {
  if (!build) return NULL;
  for (Package* known = packages; known; known = known->next)
    if (strncmp(known->host.build, build, build_length) == 0) return known;
  Package* package = calloc(1, sizeof *package);
  if (!package) return NULL;
  package->host = host_of(build);
  const int error = errno;
  open_package(package);
  errno = error;
  package->next = packages;
  return packages = package;
}

bool serves(const Package* package, const char* gpu) {
  for (size_t i = 0; package && !package->found_no_gpu && i < package->choice_count; ++i)
    if (strcmp(package->choices[i].gpu, gpu) == 0) return true;
  return false;
}

bool serves_every_gpu(const Package* package) {
  for (size_t i = 0; package && i < package->visible.count; ++i)
    if (!serves(package, package->visible.names[i])) return false;
  return package && package->knows_gpus;
}

// Collects the parts that make up a bundle, each file's once. A GPU takes the part in its own file first. It
// also takes shared code, such as generic code, unless it already has a part that serves every mode.
static size_t find_parts(const Package* package, uint64_t number, Part* parts) {
  size_t count = 0;
  const char* satisfied = NULL;
  for (const Choice* choice = package->choices; choice < package->choices + package->choice_count; ++choice) {
    if (choice->gpu == satisfied || !find_part(choice->file, number, &parts[count])) continue;
    if (serves_every_mode(&parts[count])) satisfied = choice->gpu;
    size_t same = 0;
    while (parts[same].file != choice->file) ++same;
    count += same == count;
  }
  return count;
}

// Whether a GPU has code for this bundle. Even an installed device package may have none, if that hole was
// waived.
static bool has_part(const Package* package, const char* gpu, uint64_t number) {
  Part part;
  for (const Choice* choice = package->choices; choice < package->choices + package->choice_count; ++choice)
    if (strcmp(choice->gpu, gpu) == 0 && find_part(choice->file, number, &part)) return true;
  return false;
}

Bundle find_bundle(Package* package, uint64_t number) {
  if (!package || !package->bundles || number >= bundle_count(package->choices[0].file)) return (Bundle){0};
  if (package->bundles[number].bytes) return package->bundles[number];
  Part parts[most_files];
  const size_t count = find_parts(package, number, parts);
  if (count == 0) return (Bundle){0};
  Gpus lacking;
  lacking.count = 0;
  for (size_t i = 0; i < package->visible.count; ++i)
    if (!has_part(package, package->visible.names[i], number)) add_gpu(&lacking, package->visible.names[i]);
  const void* bytes = parts[0].file->bytes + parts[0].offset;
  if (count > 1 || lacking.count > 0) bytes = join_parts(parts, count, &lacking).bytes;
  if (!bytes)
    dprintf(STDERR_FILENO, "%s: its device code is damaged, or there is no memory for it\n", package->list);
  return package->bundles[number] = (Bundle){bytes, bytes && lacking.count == 0 && package->knows_gpus};
}
