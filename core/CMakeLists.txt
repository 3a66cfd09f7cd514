# Each folder is a library, rockpack_<folder>, that links those of the rows below it.
set(rows ${ROCKPACK_LAYERS})
list(FILTER rows INCLUDE REGEX "^core/")
list(REMOVE_ITEM rows core/cli)
list(REVERSE rows)

set(below rockpack_rpath rockpack_sdk)
foreach(row IN LISTS rows)
  string(REGEX MATCHALL "[^ /]+( |$)" folders "${row}")
  list(TRANSFORM folders STRIP)
  foreach(folder IN LISTS folders)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
    file(GLOB data CONFIGURE_DEPENDS ${folder}/data/*)
    add_library(rockpack_${folder} STATIC ${sources})
    rockpack_embed(rockpack_${folder} ${data})
    target_link_libraries(rockpack_${folder} PUBLIC ${below})
  endforeach()
  list(TRANSFORM folders PREPEND rockpack_ OUTPUT_VARIABLE below)
endforeach()

add_library(rockpack_core INTERFACE)
target_link_libraries(rockpack_core INTERFACE ${below})

target_link_libraries(rockpack_plugin PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(rockpack_report PRIVATE pugixml::pugixml)
target_link_libraries(rockpack_sign PRIVATE OpenSSL::Crypto)
target_link_libraries(rockpack_store PRIVATE CURL::libcurl OpenSSL::Crypto PkgConfig::deflate pugixml::pugixml)

add_subdirectory(cli)

# These folders mostly wait for a disk, a server or a terminal. Optimising them less shortens a newcomer's build.
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_FLAGS_RELEASE STREQUAL -O2)
  foreach(target rockpack-main rockpack_channel rockpack_config rockpack_environment rockpack_gate rockpack_report
                 rockpack_sign rockpack_store)
    target_compile_options(${target} PRIVATE -O1)
  endforeach()
endif()
