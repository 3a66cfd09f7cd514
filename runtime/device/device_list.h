// The list of a host's device packages, which lies beside the loader. formats/split_code.cc gives its form.
#pragma once

#include <stdbool.h>

typedef struct {
  const char* gpu;     // Null after the last.
  const char* advice;  // How to install it.
  const char* paths;   // Of its code files, as strings up to an empty one. The GPU's own comes first.
} Device;

// The host's name, which its devices follow; or null. It is never freed.
const char* read_device_list(const char* path);

const char* next_string(const char* text);
Device first_device(const char* list);
Device next_device(Device device);
