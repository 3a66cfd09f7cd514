# Every build compiles the targets, so that they keep up with the parsers. Only fuzz.py's build links them.
add_library(fuzz_targets OBJECT code_file_target.cc elf_target.cc fuzzer.cc packages_targets.cc rocm_targets.cc
  ${PROJECT_SOURCE_DIR}/runtime/device/code_file.c ${PROJECT_SOURCE_DIR}/runtime/device/join.c
  ${PROJECT_SOURCE_DIR}/runtime/device/no_code.c)
target_link_libraries(fuzz_targets PUBLIC rockpack_rpath rockpack_sdk)
target_compile_options(fuzz_targets PRIVATE -O0)

if(ROCKPACK_FUZZ)
  add_executable(fuzzer ${PROJECT_SOURCE_DIR}/plugins/wheel/links.cc)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
