cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

find_package(scale REQUIRED CONFIG)
add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE scale::scale)
