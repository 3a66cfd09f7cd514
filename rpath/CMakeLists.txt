file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(rockpack_rpath STATIC ${sources})
target_include_directories(rockpack_rpath SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(rockpack_rpath PUBLIC rockpack_formats PRIVATE LLVMObject LLVMDemangle)
target_link_options(rockpack_rpath INTERFACE LINKER:--gc-sections LINKER:--as-needed)
# LLVM's symbols stay hidden, so that a plugin with another LLVM can be loaded. The fuzzer must export
# clang's sanitizer runtime, which is a static library too.
if(NOT ROCKPACK_FUZZ)
  target_link_options(rockpack_rpath INTERFACE LINKER:--exclude-libs,ALL)
endif()
# LLVM's headers declare as enumerators what <elf.h> defines as macros.
set_source_files_properties(records.cc symbols.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# bin/rockpack links this folder without the libraries that this file needs.
set_source_files_properties(strip.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
