file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "no_twins.cc$")
add_library(nullgpu-parts OBJECT ${sources})
set_target_properties(nullgpu-parts PROPERTIES CXX_VISIBILITY_PRESET default POSITION_INDEPENDENT_CODE ON)
# It is preloaded into programs that have no sanitizer runtime.
target_compile_options(nullgpu-parts PUBLIC -fno-sanitize=all)
# The C++ runtime is linked in and hidden, so that preloading it neither overrides the libstdc++ that a
# package ships nor supplies one that it forgot.
target_link_options(nullgpu-parts PUBLIC -fno-sanitize=all -static-libstdc++ -static-libgcc LINKER:-z,defs
                    LINKER:--as-needed LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(nullgpu-parts PUBLIC -pthread ${CMAKE_DL_LIBS})

add_library(rockpack-nullgpu MODULE no_twins.cc)
target_link_libraries(rockpack-nullgpu PRIVATE nullgpu-parts)
set_target_properties(rockpack-nullgpu PROPERTIES
  PREFIX lib LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/rockpack)
install(TARGETS rockpack-nullgpu DESTINATION ${CMAKE_INSTALL_BINDIR}/../libexec/rockpack)
add_dependencies(rockpack rockpack-nullgpu)
