file(GLOB sources CONFIGURE_DEPENDS *.cc)
file(GLOB data CONFIGURE_DEPENDS data/*)
add_library(rockpack_formats STATIC ${sources})
rockpack_embed(rockpack_formats ${data})
target_include_directories(rockpack_formats PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(rockpack_formats
  PUBLIC fmt::fmt
  PRIVATE LibArchive::LibArchive nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::deflate
          PkgConfig::zstd TBB::tbb Threads::Threads yaml-cpp ZLIB::ZLIB)
# oneTBB is not instrumented, so ThreadSanitizer cannot see how it hands tasks over.
set_source_files_properties(parallel.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
