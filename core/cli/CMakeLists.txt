file(GLOB sources CONFIGURE_DEPENDS *.cc)
file(GLOB data CONFIGURE_DEPENDS data/*)
add_executable(rockpack ${sources})
rockpack_embed(rockpack ${data})
target_link_libraries(rockpack PRIVATE rockpack_core rockpack_builtin_formats)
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
