file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(rockpack-probe ${sources})
target_include_directories(rockpack-probe PRIVATE ${PROJECT_SOURCE_DIR})
# It needs libc alone, so that it neither supplies nor hides a library that a package should bring. A
# sanitizer's runtime would be such a library.
target_compile_options(rockpack-probe PRIVATE -fno-sanitize=all)
target_link_options(rockpack-probe PRIVATE -fno-sanitize=all -static-libstdc++ -static-libgcc
                    LINKER:--exclude-libs,ALL LINKER:--as-needed
                    LINKER:--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/hooks.list)
target_link_libraries(rockpack-probe PRIVATE ${CMAKE_DL_LIBS})

# rockpack looks for it at ../libexec/rockpack, whatever the distribution's habit.
set_target_properties(rockpack-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/rockpack)
install(TARGETS rockpack-probe DESTINATION ${CMAKE_INSTALL_BINDIR}/../libexec/rockpack)
add_dependencies(rockpack rockpack-probe)
