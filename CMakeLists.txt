cmake_minimum_required(VERSION 3.25)
project(rockpack VERSION 0.3.0 LANGUAGES C CXX)

option(ROCKPACK_TESTS "Build the tests" OFF)
option(ROCKPACK_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${ROCKPACK_WERROR}>:-Werror>)
# GCC takes the sources of a unity build for headers, in which a private type would be a mistake.
if(CMAKE_UNITY_BUILD)
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/layers.cmake)
include(cmake/shipped_library.cmake)

# The build tree has the installed layout, so that programs find each other the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_subdirectory(base)
add_subdirectory(formats)
add_subdirectory(rpath)
add_subdirectory(plugins)
add_subdirectory(core)
# These include few headers, and their C files choose their own feature macros.
set(CMAKE_UNITY_BUILD OFF)
add_subdirectory(runtime/device)
add_subdirectory(runtime/environment)
add_subdirectory(runtime/stand_in)
add_subdirectory(runtime/probe)

if(ROCKPACK_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
