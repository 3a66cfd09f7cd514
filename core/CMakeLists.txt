file(GLOB sources CONFIGURE_DEPENDS
     channel/*.cc check/*.cc config/*.cc dist/*.cc environment/*.cc gate/*.cc host/*.cc model/*.cc plan/*.cc
     report/*.cc rocm/*.cc sign/*.cc stage/*.cc store/*.cc support/*.cc verify/*.cc)
file(GLOB data CONFIGURE_DEPENDS */data/*)
add_library(rockpack_core STATIC ${sources})
rockpack_embed(rockpack_core ${data})

target_link_libraries(rockpack_core
  PUBLIC rockpack_formats rockpack_rpath rockpack_sdk nlohmann_json::nlohmann_json
  PRIVATE CURL::libcurl OpenSSL::Crypto PkgConfig::deflate pugixml::pugixml TBB::tbb yaml-cpp ${CMAKE_DL_LIBS})

add_subdirectory(cli)

