// The entry points of the loader. With --split-gpus, the host package has no device code: in each of its
// libraries, every bundle is replaced by a short reference, and the imports of HIP's __hipRegister functions
// are renamed to the functions below. These look the bundle up in the installed device packages, and register
// that with HIP. Nothing is interposed, so no other package's library passes through here.
//
// The loader goes into users' packages, so it may need only libc, of any version.
//
// A process may hold several host packages, and a library's calls may bind to any of their copies of the
// loader. So the number in the function names is the version of the device list, which that copy must be able
// to read.
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>

#include "code_file.h"
#include "gpus.h"
#include "launches.h"
#include "lookup.h"
#include "no_code.h"
#include "package.h"

typedef struct {
  uint32_t magic;
  uint32_t version;
  const void* bundle;
  const void* spare;
} Wrapper;

// A library gets a pointer to this in place of HIP's handle. HIP keeps pointers into it, so it is never
// freed.
typedef struct {
  void* handle;  // HIP's, or null if HIP does not have the bundle.
  Wrapper wrapper;
  bool is_whole;
  bool has_code;
  NoCode no_code;  // HIP tells bundles apart by their addresses, so each needs a copy.
} Registration;

static Registration failed;

EXPORTED void rockpack2_open_package(const char* build) { find_package(build); }

// Checks the device packages as soon as the loader is loaded, since a library may use kernel files without
// ever registering a bundle. With no driver, the GPUs are not looked for yet. Only an emulator could name
// them, through the HSA runtime, whose own constructors may not have run.
__attribute__((constructor)) static void check_device_packages(void) {
  // The call has to bind to the same copy of the loader as the libraries' calls will, so the compiler must
  // not make it a direct one.
  void (*volatile open_package)(const char*) = rockpack2_open_package;
  if (has_driver()) {
    open_package(own_build());
  } else {
    tell_of_stale_kernel_files();
  }
}

// `rockpack verify` calls this to check that the loader has found the same GPU as HIP.
EXPORTED bool rockpack1_serves(const char* gpu) { return serves(find_package(own_build()), gpu); }

EXPORTED void* rockpack2_register_fat_binary(const Wrapper* wrapper) {
  HIP_FUNCTION(rockpack2_register_fat_binary, "__hipRegisterFatBinary");
  Registration* made = hip ? calloc(1, sizeof *made) : NULL;
  if (!made) return &failed;
  const unsigned char* reference = wrapper->bundle;
  if (strncmp((const char*)reference, "RKPKREF1", 8) != 0) {
    // This is none of our references, so it goes to HIP unchanged. HIP finds code in kpack archives by
    // itself, but says nothing about a missing device package, so the loader still checks for that.
    made->is_whole = serves_every_gpu(find_package(own_build()));
    made->has_code = true;
    made->handle = hip(wrapper);
    return made;
  }
  const Bundle bundle =
      find_bundle(find_package((const char*)reference + 8), number_at(reference + 8 + build_length, 8));
  made->is_whole = bundle.is_whole;
  made->has_code = bundle.bytes;
  memmove(&made->no_code, &no_code, sizeof no_code);
  made->wrapper = (Wrapper){wrapper->magic, wrapper->version, bundle.bytes ? bundle.bytes : &made->no_code,
                            wrapper->spare};
  made->handle = hip(&made->wrapper);
  return made;
}

EXPORTED void rockpack2_unregister_fat_binary(void* bundle) {
  const Registration* made = bundle;
  HIP_FUNCTION(rockpack2_unregister_fat_binary, "__hipUnregisterFatBinary");
  if (made->handle) hip(made->handle);
}

EXPORTED void rockpack2_register_function(void* bundle, const void* stub, char* function, const char* name,
                                          unsigned thread_limit, void* thread, void* block, void* block_size,
                                          void* grid_size, int* warp_size) {
  const Registration* made = bundle;
  if (!made->is_whole) doubt_kernel(stub);
  if (!made->handle) return;
  HIP_FUNCTION(rockpack2_register_function, "__hipRegisterFunction");
  hip(made->handle, stub, function, name, thread_limit, thread, block, block_size, grid_size, warp_size);
}

// The variables of a bundle with no code are not registered. HIP returns an error for a variable that it does
// not know, whereas a managed variable that it cannot load would fail every launch in the process.
static void* handle_for_variables(const Registration* made) { return made->has_code ? made->handle : NULL; }

EXPORTED void rockpack2_register_var(void* bundle, void* variable, char* host_name, char* name, int is_extern,
                                     size_t size, int is_constant, int is_global) {
  void* handle = handle_for_variables(bundle);
  if (!handle) return;
  HIP_FUNCTION(rockpack2_register_var, "__hipRegisterVar");
  hip(handle, variable, host_name, name, is_extern, size, is_constant, is_global);
}

EXPORTED void rockpack2_register_managed_var(void* bundle, void** pointer, void* initial_value,
                                             const char* name, size_t size, unsigned alignment) {
  void* handle = handle_for_variables(bundle);
  // Host code reads the variable through this pointer.
  if (!handle) {
    *pointer = initial_value;
    return;
  }
  HIP_FUNCTION(rockpack2_register_managed_var, "__hipRegisterManagedVar");
  hip(handle, pointer, initial_value, name, size, alignment);
}

EXPORTED void rockpack2_register_surface(void* bundle, void* variable, char* host_name, char* name, int type,
                                         int is_extern) {
  void* handle = handle_for_variables(bundle);
  if (!handle) return;
  HIP_FUNCTION(rockpack2_register_surface, "__hipRegisterSurface");
  hip(handle, variable, host_name, name, type, is_extern);
}

EXPORTED void rockpack2_register_texture(void* bundle, void* variable, char* host_name, char* name, int type,
                                         int is_normalized, int is_extern) {
  void* handle = handle_for_variables(bundle);
  if (!handle) return;
  HIP_FUNCTION(rockpack2_register_texture, "__hipRegisterTexture");
  hip(handle, variable, host_name, name, type, is_normalized, is_extern);
}
