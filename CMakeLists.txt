cmake_minimum_required(VERSION 3.25)
project(tdkit VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Settings.cmake)
include(cmake/FindMlir.cmake)

add_subdirectory(support)
add_subdirectory(runtime)
add_subdirectory(dialect)
add_subdirectory(lowering)
add_subdirectory(td_kernels)
add_subdirectory(sim)
add_subdirectory(tools)
