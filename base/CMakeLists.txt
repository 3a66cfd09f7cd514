file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(rockpack_base STATIC ${sources})
target_include_directories(rockpack_base PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(rockpack_base PUBLIC fmt::fmt PRIVATE OpenSSL::Crypto TBB::tbb Threads::Threads)
set_source_files_properties(own_version.cc PROPERTIES COMPILE_DEFINITIONS ROCKPACK_VERSION="${PROJECT_VERSION}")
# oneTBB is not instrumented, so ThreadSanitizer cannot see how it hands tasks over.
set_source_files_properties(parallel.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
# bin/rockpack links this folder without the libraries that these files need.
set_source_files_properties(digest.cc parallel.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
