// Finds the files of a host's device packages on the disk.
#pragma once

#include "code_file.h"
#include "device_list.h"

typedef struct {
  char build[build_length + 1];
  const char* loader;  // Its path.
} Host;

typedef struct {
  CodeFile* file;   // Null if the package is not installed, or cannot be used.
  char* fault;      // If it cannot be used, the file's path and the reason. The caller frees it.
  bool lacks_data;  // Its other files are not where the host's libraries look for them.
} Installed;

// Maps the package's code file. No descriptor stays open.
Installed find_installed(const Host* host, DevicePackage package);
void unmap(CodeFile* file);

// Whether another build's package for this GPU lies beside the host. The list may lack the GPU, so the path
// is made from that of `model`.
bool has_leftovers(const Host* host, Device model, const char* gpu);

const char* file_name_of(const char* path);
