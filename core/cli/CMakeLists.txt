file(GLOB sources CONFIGURE_DEPENDS *.cc)
file(GLOB data CONFIGURE_DEPENDS data/*)

# What both programs need.
set(shared console.cc dispatch.cc elf_command.cc elf_flags.cc help.cc parser.cc)
list(TRANSFORM shared PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(REMOVE_ITEM sources ${shared})
add_library(rockpack_cli OBJECT ${shared})
target_link_libraries(rockpack_cli PUBLIC rockpack_rpath)

add_executable(rockpack-main ${sources})
rockpack_embed(rockpack-main ${data})
target_link_libraries(rockpack-main PRIVATE rockpack_cli rockpack_core rockpack_builtin_formats)
set_target_properties(rockpack-main PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/rockpack)
install(TARGETS rockpack-main DESTINATION ${CMAKE_INSTALL_BINDIR}/../libexec/rockpack)

# This program starts quickly because it loads no library but libc. The linker takes whole object files, so the
# sources of the lower folders that use other libraries are kept out of the unity build.
add_executable(rockpack front/main.cc front/static_fmt.cc)
set_target_properties(rockpack PROPERTIES UNITY_BUILD OFF)
target_link_libraries(rockpack PRIVATE rockpack_cli)
# A sanitizer's runtime needs the shared libstdc++.
if(NOT "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES -fsanitize)
  target_link_options(rockpack PRIVATE -static-libstdc++ -static-libgcc)
endif()
add_dependencies(rockpack rockpack-main)
install(TARGETS rockpack)

# Installs what `rockpack <the other arguments>` prints.
function(rockpack_install_printed destination name)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${name})
  install(CODE "execute_process(COMMAND [[$<TARGET_FILE:rockpack>]] ${ARGN} OUTPUT_FILE [[${file}]]
                                COMMAND_ERROR_IS_FATAL ANY)" COMPONENT manual)
  install(FILES ${file} DESTINATION ${destination} COMPONENT manual)
endfunction()

rockpack_install_printed(${CMAKE_INSTALL_MANDIR}/man1 rockpack.1 man)
rockpack_install_printed(${CMAKE_INSTALL_DATADIR}/bash-completion/completions rockpack "completions bash")
rockpack_install_printed(${CMAKE_INSTALL_DATADIR}/zsh/site-functions _rockpack "completions zsh")
rockpack_install_printed(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d rockpack.fish "completions fish")
