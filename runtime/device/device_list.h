// The list of a host's device packages, which lies beside the loader. formats/split_code.cc gives its form.
#pragma once

#include <stdbool.h>

typedef struct {
  const char* gpu;     // Null after the last.
  const char* advice;  // How to install it.
  const char* repair;  // How to install it again, together with the host.
  const char* packages;
} Device;

// One of the packages that a GPU needs. Its paths begin at the list's folder.
typedef struct {
  const char* code;  // Null after the last.
  const char* data;  // One of its other files, or null if it has none.
} DevicePackage;

// The host's name, which its devices follow; or null. It is never freed.
const char* read_device_list(const char* path);

const char* next_string(const char* text);
Device first_device(const char* list);
Device next_device(Device device);
// The GPU's own comes first.
DevicePackage first_package(Device device);
DevicePackage next_package(DevicePackage package);
