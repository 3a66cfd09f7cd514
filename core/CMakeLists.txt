file(GLOB sources CONFIGURE_DEPENDS
     config/*.cc host/*.cc plan/*.cc publish/*.cc report/*.cc rocm/*.cc stage/*.cc support/*.cc verify/*.cc)
file(GLOB data CONFIGURE_DEPENDS */data/*)
add_library(rockpack_core STATIC ${sources})
rockpack_embed(rockpack_core ${data})
set_source_files_properties(support/version.cc PROPERTIES COMPILE_DEFINITIONS ROCKPACK_VERSION="${PROJECT_VERSION}")
target_link_libraries(rockpack_core
  PUBLIC rockpack_formats rockpack_rpath rockpack_sdk nlohmann_json::nlohmann_json
  PRIVATE CURL::libcurl OpenSSL::Crypto PkgConfig::deflate pugixml::pugixml TBB::tbb yaml-cpp ${CMAKE_DL_LIBS})

add_subdirectory(cli)
add_subdirectory(verify/probe)
