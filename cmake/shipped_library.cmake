# A library that goes into users' packages, and so may need only what the oldest glibc has.
function(rockpack_add_shipped_library name)
  add_library(${name} MODULE ${ARGN})
  target_compile_options(${name} PRIVATE -fno-sanitize=all -fno-stack-protector -U_FORTIFY_SOURCE)
  target_link_options(${name} PRIVATE -fno-sanitize=all -s)
  set_target_properties(${name} PROPERTIES
    PREFIX lib LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/rockpack)
  install(TARGETS ${name} DESTINATION ${CMAKE_INSTALL_BINDIR}/../libexec/rockpack)
  add_dependencies(rockpack ${name})
endfunction()
