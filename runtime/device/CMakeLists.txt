rockpack_add_shipped_library(rockpack-device
  code_file.c device_list.c gpus.c installed.c join.c launches.c lookup.c no_code.c package.c registration.c sites.c)
set_target_properties(rockpack-device PROPERTIES C_VISIBILITY_PRESET hidden)
# Newer glibcs give memcpy a version of their own, and memmove none.
target_compile_options(rockpack-device PRIVATE -fno-builtin)
# HIP keeps pointers to what it maps.
target_link_options(rockpack-device PRIVATE -Wl,-z,nodelete)
