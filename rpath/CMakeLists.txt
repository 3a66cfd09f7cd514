file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(rockpack_rpath STATIC ${sources})
target_include_directories(rockpack_rpath SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(rockpack_rpath PUBLIC rockpack_formats PRIVATE LLVMObject LLVMDemangle)
# LLVM's symbols stay hidden, so that a plugin with another LLVM can be loaded.
target_link_options(rockpack_rpath INTERFACE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--as-needed)
