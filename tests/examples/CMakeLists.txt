# The example plugins' own projects need an installed SDK. Built here too, they get our warnings and linting.
foreach(name IN ITEMS deb tarball)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/plugins/${name}/*.c
                                      ${PROJECT_SOURCE_DIR}/examples/plugins/${name}/*.cc)
  rockpack_add_plugin(${name}_plugin ${sources})
  set_target_properties(${name}_plugin PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
endforeach()
