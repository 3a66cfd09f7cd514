add_library(rockpack-environment MODULE environment.c)
# It goes into users' packages, so it may need only what the oldest glibc has.
target_compile_options(rockpack-environment PRIVATE -fno-sanitize=all -fno-stack-protector -U_FORTIFY_SOURCE)
target_link_options(rockpack-environment PRIVATE -fno-sanitize=all -s)
set_target_properties(rockpack-environment PROPERTIES
  PREFIX lib LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/rockpack)
install(TARGETS rockpack-environment DESTINATION ${CMAKE_INSTALL_BINDIR}/../libexec/rockpack)
add_dependencies(rockpack rockpack-environment)
