// Reads the list of a host package's device packages, which lies beside the loader. formats/split_code.cc
// describes the format.
#pragma once

#include <stdbool.h>

typedef struct {
  const char* gpu;     // Null at the end of the list.
  const char* advice;  // Tells the user how to install the GPU's package.
  const char* repair;  // Tells the user how to reinstall it together with the host package.
  const char* packages;
} Device;

// One of the packages that a GPU needs. Its paths are relative to the list's folder.
typedef struct {
  const char* code;  // Its code file; null at the end of the GPU's packages.
  const char* data;  // One of its other files, or null if it has none.
} DevicePackage;

// Returns the host package's name, which the devices follow in memory, so the result serves as both the name
// and the list. Returns null if the file cannot be read or is of another version. It is never freed.
const char* read_device_list(const char* path);

const char* next_string(const char* text);
Device first_device(const char* list);
Device next_device(Device device);
// The GPU's own package comes first, and then those that it shares with other GPUs.
DevicePackage first_package(Device device);
DevicePackage next_package(DevicePackage package);
