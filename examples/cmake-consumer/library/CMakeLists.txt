cmake_minimum_required(VERSION 3.21)
project(scale VERSION 1.0 LANGUAGES C)

add_library(scale SHARED scale.c)
set_target_properties(scale PROPERTIES SOVERSION 1 PUBLIC_HEADER scale.h)

install(TARGETS scale EXPORT scale LIBRARY DESTINATION lib PUBLIC_HEADER DESTINATION include
        INCLUDES DESTINATION include)
install(EXPORT scale FILE scale-config.cmake NAMESPACE scale:: DESTINATION lib/cmake/scale)
