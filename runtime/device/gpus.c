#define _GNU_SOURCE
#include "gpus.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lookup.h"

static const char* const hiding_variables[] = {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                               "CUDA_VISIBLE_DEVICES", NULL};

void add_gpu(Gpus* gpus, const char* name) {
  for (size_t i = 0; i < gpus->count; ++i)
    if (strcmp(gpus->names[i], name) == 0) return;
  if (gpus->count < most_kinds) snprintf(gpus->names[gpus->count++], longest_name, "%s", name);
}

// strtoul has a new symbol version from glibc 2.38 on.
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

// In the driver's form, where 90010 is gfx90a. 0 if the user has set none.
static unsigned overridden_version(unsigned node) {
  char name[64];
  snprintf(name, sizeof name, "HSA_OVERRIDE_GFX_VERSION_%u", node);
  const char* text = getenv(name);
  if (!text) text = getenv("HSA_OVERRIDE_GFX_VERSION");
  unsigned version = 0;
  for (int field = 0; text && field < 3; ++field) version = version * 100 + take_number(&text);
  return version;
}

// A container may show a GPU that it does not let us use.
static bool ask_driver(Gpus* gpus) {
  for (unsigned node = 0;; ++node) {
    char path[96];
    snprintf(path, sizeof path, "/sys/class/kfd/kfd/topology/nodes/%u/properties", node);
    if (access(path, F_OK) != 0) return gpus->count > 0;
    char properties[4096];
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) continue;
    const ssize_t size = read(file, properties, sizeof properties - 1);
    close(file);
    properties[size > 0 ? size : 0] = '\0';

    snprintf(path, sizeof path, "/dev/dri/renderD%u", property(properties, "drm_render_minor "));
    if (access(path, R_OK | W_OK) != 0) continue;
    unsigned version = overridden_version(node);
    if (version == 0) version = property(properties, "gfx_target_version ");
    if (version == 0) return false;
    snprintf(path, sizeof path, "gfx%u%x%x", version / 10000, version / 100 % 100, version % 100);
    add_gpu(gpus, path);
  }
}

static int note_agent(uint64_t agent, void* gpus) {
  enum { name_attribute = 0 };
  int (*get_info)(uint64_t, int, void*) = look_up("hsa_agent_get_info");
  char name[longest_name + 1];
  memset(name, 0, sizeof name);
  if (get_info && get_info(agent, name_attribute, name) == 0 && strncmp(name, "gfx", 3) == 0)
    add_gpu(gpus, name);
  return 0;
}

// With no driver the real runtime fails at once, and an emulator answers.
static void ask_runtime(Gpus* gpus) {
  int (*start)(void) = look_up("hsa_init");
  int (*each_agent)(int (*)(uint64_t, void*), void*) = look_up("hsa_iterate_agents");
  int (*stop)(void) = look_up("hsa_shut_down");
  if (!start || !each_agent || !stop || start() != 0) return;
  each_agent(note_agent, gpus);
  stop();
}

bool find_gpus(Gpus* gpus) {
  gpus->count = 0;
  if (access("/dev/kfd", R_OK | W_OK) == 0) return ask_driver(gpus);
  // WSL names its GPUs only to a runtime that has started.
  if (access("/dev/dxg", F_OK) == 0) return false;
  ask_runtime(gpus);
  return true;
}

bool may_hide_gpus(void) {
  for (const char* const* name = hiding_variables; *name; ++name)
    if (getenv(*name) && *getenv(*name)) return true;
  return false;
}

bool hides_all_gpus(void) {
  for (const char* const* name = hiding_variables; *name; ++name)
    if (getenv(*name) && strcmp(getenv(*name), "-1") == 0) return true;
  return false;
}
