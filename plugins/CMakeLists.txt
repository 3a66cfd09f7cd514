add_subdirectory(sdk)

add_library(rockpack_builtin_formats INTERFACE)

add_library(rockpack_builtin_support STATIC builtin_support.cc prefix_layout.cc)
target_link_libraries(rockpack_builtin_support PUBLIC rockpack_sdk rockpack_formats)

# Builds a folder into rockpack, with the entry point rockpack_<name>_plugin. The tests also get the same
# code as a file to load, plugins/<name>.so, which shows that it needs nothing but the boundary.
function(rockpack_add_builtin_format name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  file(GLOB data CONFIGURE_DEPENDS ${name}/data/*)
  set(entry rockpack_${name}_plugin)
  add_library(rockpack_${name} STATIC ${sources})
  rockpack_embed(rockpack_${name} ${data})
  target_compile_definitions(rockpack_${name} PRIVATE ROCKPACK_PLUGIN_ENTRY=${entry})
  target_link_libraries(rockpack_${name} PRIVATE rockpack_builtin_support nlohmann_json::nlohmann_json)
  target_link_libraries(rockpack_builtin_formats INTERFACE rockpack_${name})

  if(ROCKPACK_TESTS)
    rockpack_add_plugin(${name}_plugin external_entry.c)
    set_target_properties(${name}_plugin PROPERTIES OUTPUT_NAME ${name})
    target_compile_definitions(${name}_plugin PRIVATE BUILTIN_ENTRY=${entry})
    target_link_libraries(${name}_plugin PRIVATE rockpack_${name})
  endif()
endfunction()

rockpack_add_builtin_format(wheel)
rockpack_add_builtin_format(conda)
rockpack_add_builtin_format(archive)
