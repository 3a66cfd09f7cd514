include("${CMAKE_CURRENT_LIST_DIR}/rockpack-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/rockpack-add-plugin.cmake")
