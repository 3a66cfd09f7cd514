file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
file(GLOB data CONFIGURE_DEPENDS data/*)
add_library(rockpack_formats STATIC ${sources})
rockpack_embed(rockpack_formats ${data})
target_link_libraries(rockpack_formats
  PUBLIC rockpack_base nlohmann_json::nlohmann_json
  PRIVATE LibArchive::LibArchive OpenSSL::Crypto PkgConfig::deflate PkgConfig::isal PkgConfig::zstd
          Threads::Threads yaml-cpp ZLIB::ZLIB)
# bin/rockpack links this file without the libraries that the others need.
set_source_files_properties(json.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
