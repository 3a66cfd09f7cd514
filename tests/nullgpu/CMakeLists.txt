file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(nullgpu MODULE ${sources})
set_target_properties(nullgpu PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET default
                                         LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
# It is preloaded into programs that have no sanitizer runtime.
target_compile_options(nullgpu PRIVATE -O0 -fno-sanitize=all)
# The C++ runtime is linked in and hidden, so that preloading it neither overrides the libstdc++ that a
# package ships nor supplies one that it forgot.
target_link_options(nullgpu PRIVATE -fno-sanitize=all -static-libstdc++ -static-libgcc LINKER:-z,defs
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
