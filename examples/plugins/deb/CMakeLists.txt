cmake_minimum_required(VERSION 3.25)
project(rockpack_deb LANGUAGES CXX)

find_package(rockpack REQUIRED)
rockpack_add_plugin(deb ar.cc control.cc deb.cc)
