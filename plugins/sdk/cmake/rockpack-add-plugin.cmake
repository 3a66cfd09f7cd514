# rockpack_add_plugin(<name> <source>...) builds <name>.so, which `rockpack --plugin` loads. It exports the
# entry point alone, so its libraries cannot clash with rockpack's or another plugin's.
function(rockpack_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
  if(CMAKE_CXX_COMPILER_LOADED)
    target_compile_features(${name} PRIVATE cxx_std_20)
  endif()
  target_link_libraries(${name} PRIVATE rockpack::sdk)
  target_link_options(${name} PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/rockpack-plugin.map")
endfunction()
