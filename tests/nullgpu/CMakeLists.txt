# The stand-in GPU with what lets it pass for an emulator: a CPU twin of the probe's kernel.
add_library(nullgpu MODULE known_targets.cc probe_twin.cc)
target_include_directories(nullgpu PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(nullgpu PRIVATE nullgpu-parts)
set_target_properties(nullgpu PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
