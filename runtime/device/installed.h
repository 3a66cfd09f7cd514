// Finds the files of a host package's device packages on the disk. A code file is looked for beside the host
// package, and for a wheel also in the folders that sites.h gives. Kernel files, such as rocBLAS's, work only
// in the host package's own folders, since that is where their libraries look.
#pragma once

#include "code_file.h"
#include "device_list.h"

typedef struct {
  char build[build_length + 1];
  const char* loader;  // The path of this build's copy of the loader.
} Host;

typedef struct {
  CodeFile* file;   // Null if the package is not installed, or cannot be used.
  char* fault;      // If it cannot be used, the file's path and the reason. The caller frees it.
  bool lacks_data;  // Its kernel files are not where the host package's libraries look for them.
} Installed;

// Maps the package's code file. No descriptor stays open.
Installed find_installed(const Host* host, DevicePackage package);
void unmap(CodeFile* file);

// Whether a device package of another build lies beside the host package, as after `pip install -U` without
// the extra. This release's list may lack the GPU, so the path is made from that of `model`, by replacing the
// GPU's name.
bool has_leftovers(const Host* host, Device model, const char* gpu);

const char* file_name_of(const char* path);
