cmake_minimum_required(VERSION 3.25)
project(rockpack_tarball LANGUAGES C)

find_package(rockpack REQUIRED)
rockpack_add_plugin(tarball tarball.c)
