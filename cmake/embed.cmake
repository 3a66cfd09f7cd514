# Builds text files into a target. For data/gpus.yaml, the target's sources can then write
#   constexpr std::string_view text =
#   #include "embedded/gpus.yaml.inc"
#       ;
function(rockpack_embed target)
  foreach(source IN LISTS ARGN)
    file(READ ${source} text)
    cmake_path(GET source FILENAME name)
    file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.inc
         CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
