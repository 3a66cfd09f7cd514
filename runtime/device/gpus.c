#define _GNU_SOURCE
#include "gpus.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lookup.h"

size_t add_gpu(Gpus* gpus, const char* name) {
  size_t place = 0;
  while (place < gpus->count && strcmp(gpus->names[place], name) != 0) ++place;
  if (place == gpus->count && place < most_kinds)
    snprintf(gpus->names[gpus->count++], longest_name, "%s", name);
  return place;
}

static void note_gpu(Machine* machine, const char* name) {
  if (machine->count < most_gpus)
    machine->kind_of[machine->count++] = (unsigned char)add_gpu(&machine->kinds, name);
}

// Reads a decimal number, and skips the character after it. strtoul is avoided, since it has a new symbol
// version from glibc 2.38 on.
static unsigned take_number(const char** text) {
  unsigned number = 0;
  for (; **text >= '0' && **text <= '9'; ++*text) number = number * 10 + (unsigned)(**text - '0');
  if (**text) ++*text;
  return number;
}

static unsigned property(const char* properties, const char* name) {
  const char* text = strstr(properties, name);
  if (!text) return 0;
  text += strlen(name);
  return take_number(&text);
}

// The version that the user has set with HSA_OVERRIDE_GFX_VERSION, or 0. It is in the driver's form, where
// 90010 is gfx90a.
static unsigned overridden_version(unsigned node) {
  char name[64];
  snprintf(name, sizeof name, "HSA_OVERRIDE_GFX_VERSION_%u", node);
  const char* text = getenv(name);
  if (!text || !*text) text = getenv("HSA_OVERRIDE_GFX_VERSION");
  unsigned version = 0;
  for (int field = 0; text && field < 3; ++field) version = version * 100 + take_number(&text);
  return version;
}

// Some runtimes call the first revision of the gfx1250 "gfx1250-strict", and HSA_DISABLE_GFX12_STRICT
// switches between the two names. Releases differ in that variable's default, so the loader takes the code of
// both targets. The less likely name is added as if it were a hidden GPU, which gets its code but causes no
// message.
static bool note_first_gfx1250(Machine* machine, unsigned version, const char* properties) {
  const unsigned revision = property(properties, "\ncapability ") >> 22 & 0xf;
  if (version != 120500 || revision != 0) return false;
  const char* disabled = getenv("HSA_DISABLE_GFX12_STRICT");
  const bool is_strict = disabled && strcmp(disabled, "0") == 0;
  note_gpu(machine, is_strict ? "gfx1250-strict" : "gfx1250");
  add_gpu(&machine->kinds, is_strict ? "gfx1250" : "gfx1250-strict");
  return true;
}

// Reads the driver's list of nodes. A container may list a GPU whose render node it does not let us open. The
// runtime skips such a GPU, and numbers only the usable ones and the CPUs. `usable` follows that numbering,
// which HSA_OVERRIDE_GFX_VERSION_n refers to.
static bool ask_driver(Machine* machine) {
  for (unsigned node = 0, usable = 0;; ++node) {
    char path[96];
    snprintf(path, sizeof path, "/sys/class/kfd/kfd/topology/nodes/%u/properties", node);
    if (access(path, F_OK) != 0) return machine->count > 0;
    char properties[4096];
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) continue;
    const ssize_t size = read(file, properties, sizeof properties - 1);
    close(file);
    if (size <= 0) continue;
    properties[size] = '\0';

    const unsigned minor = property(properties, "drm_render_minor ");
    usable += minor == 0;
    snprintf(path, sizeof path, "/dev/dri/renderD%u", minor);
    if (minor == 0 || access(path, R_OK | W_OK) != 0) continue;
    unsigned version = overridden_version(usable++);
    if (version == 0) version = property(properties, "gfx_target_version ");
    if (version == 0) return false;
    if (note_first_gfx1250(machine, version, properties)) continue;
    snprintf(path, sizeof path, "gfx%u%x%x", version / 10000, version / 100 % 100, version % 100);
    note_gpu(machine, path);
  }
}

static int note_agent(uint64_t agent, void* machine) {
  enum { name_attribute = 0 };
  int (*get_info)(uint64_t, int, void*) = look_up_in_rocm("hsa_agent_get_info");
  char name[longest_name + 1];
  memset(name, 0, sizeof name);
  if (get_info && get_info(agent, name_attribute, name) == 0 && strncmp(name, "gfx", 3) == 0)
    note_gpu(machine, name);
  return 0;
}

// This is used only where there is no driver. The real HSA runtime then fails at once, and an emulator
// answers.
static void ask_runtime(Machine* machine) {
  int (*start)(void) = look_up_in_rocm("hsa_init");
  int (*each_agent)(int (*)(uint64_t, void*), void*) = look_up_in_rocm("hsa_iterate_agents");
  int (*stop)(void) = look_up_in_rocm("hsa_shut_down");
  if (!start || !each_agent || !stop || start() != 0) return;
  each_agent(note_agent, machine);
  stop();
}

bool has_driver(void) { return access("/dev/kfd", R_OK | W_OK) == 0 || access("/dev/dxg", F_OK) == 0; }

bool find_gpus(Machine* machine) {
  machine->count = machine->kinds.count = 0;
  if (access("/dev/kfd", R_OK | W_OK) == 0) return ask_driver(machine);
  // WSL names its GPUs only to a runtime that has started.
  if (access("/dev/dxg", F_OK) == 0) return false;
  ask_runtime(machine);
  return true;
}

// Applies a *_VISIBLE_DEVICES list. As in the runtime, a list of indexes ends at the first invalid one. A
// list of UUIDs cannot be matched here, so it is taken to hide nothing.
static void narrow(Machine* machine, const char* list) {
  if (!list || !*list || list[strspn(list, "0123456789,-")]) return;
  unsigned char picked[most_gpus];
  size_t count = 0;
  while (*list >= '0' && *list <= '9' && count < most_gpus) {
    const unsigned index = take_number(&list);
    if (index >= machine->count) break;
    picked[count++] = machine->kind_of[index];
  }
  memmove(machine->kind_of, picked, count);
  machine->count = count;
}

bool is_visible(const Machine* machine, size_t kind) {
  Machine shown;
  memmove(&shown, machine, sizeof shown);
  const char* hips = getenv("HIP_VISIBLE_DEVICES");
  const char* hsas = getenv("ROCR_VISIBLE_DEVICES");
  // HIP's indexes refer to the GPUs that ROCR_VISIBLE_DEVICES has left. If that chose by UUID, there is no
  // telling which those are.
  if (!hsas || !strstr(hsas, "GPU-")) {
    narrow(&shown, hsas);
    narrow(&shown, hips && *hips ? hips : getenv("CUDA_VISIBLE_DEVICES"));
  }
  return memchr(shown.kind_of, (int)kind, shown.count) != NULL;
}
