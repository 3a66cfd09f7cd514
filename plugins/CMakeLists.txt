add_library(rockpack_sdk INTERFACE)
target_include_directories(rockpack_sdk INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/sdk/include)

add_library(rockpack_builtin_formats INTERFACE)
