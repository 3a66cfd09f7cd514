# The loader of device code, which goes into each host package. registration.c explains it.
rockpack_add_shipped_library(rockpack-device
  code_file.c device_list.c gpus.c installed.c join.c launches.c lookup.c no_code.c package.c registration.c sites.c)
set_target_properties(rockpack-device PROPERTIES C_VISIBILITY_PRESET hidden)
# The loader must work with any glibc. Newer ones give memcpy a symbol version of their own, so the code calls
# memmove, and the compiler must not turn that back into memcpy.
target_compile_options(rockpack-device PRIVATE -fno-builtin)
# HIP keeps pointers into the loader's data, so the loader must never be unloaded.
target_link_options(rockpack-device PRIVATE -Wl,-z,nodelete)
