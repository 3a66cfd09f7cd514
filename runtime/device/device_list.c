#define _GNU_SOURCE
#include "device_list.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char* next_string(const char* text) { return text + strlen(text) + 1; }

const char* read_device_list(const char* path) {
  // The buffer is padded with zeros, so that even a truncated list ends with the empty strings that stop a
  // reader.
  enum { spare_zeros = 8 };
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return NULL;
  const off_t size = lseek(file, 0, SEEK_END);
  char* text = size > 0 ? calloc((size_t)size + spare_zeros, 1) : NULL;
  const bool is_read = text && pread(file, text, (size_t)size, 0) == size;
  close(file);
  if (is_read && strcmp(text, "rockpack device list 2") == 0) return next_string(text);
  free(text);
  return NULL;
}

static Device device_at(const char* gpu) {
  if (!*gpu) return (Device){0};
  const char* repair = next_string(next_string(gpu));
  return (Device){gpu, next_string(gpu), repair, next_string(repair)};
}

Device first_device(const char* list) { return device_at(next_string(list)); }

Device next_device(Device device) {
  const char* code = device.packages;
  while (*code) code = next_string(next_string(code));
  return device_at(code + 1);
}

static DevicePackage package_at(const char* code) {
  if (!*code) return (DevicePackage){0};
  return (DevicePackage){code, *next_string(code) ? next_string(code) : NULL};
}

DevicePackage first_package(Device device) { return package_at(device.packages); }

DevicePackage next_package(DevicePackage package) {
  return package_at(next_string(next_string(package.code)));
}
