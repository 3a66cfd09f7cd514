include(CMakePackageConfigHelpers)

add_library(rockpack_sdk INTERFACE)
add_library(rockpack::sdk ALIAS rockpack_sdk)
set_target_properties(rockpack_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(rockpack_sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
include(cmake/rockpack-add-plugin.cmake)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/rockpack)
write_basic_package_version_file(rockpack-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT sdk)
install(TARGETS rockpack_sdk EXPORT rockpack-targets COMPONENT sdk)
install(EXPORT rockpack-targets NAMESPACE rockpack:: DESTINATION ${package_folder} COMPONENT sdk)
install(FILES cmake/rockpack-config.cmake cmake/rockpack-add-plugin.cmake cmake/rockpack-plugin.map
              ${CMAKE_CURRENT_BINARY_DIR}/rockpack-config-version.cmake
        DESTINATION ${package_folder} COMPONENT sdk)
