cmake_minimum_required(VERSION 3.25)

# Debian's MLIR is built by Clang, and cmake/FindMlir.cmake says why our C++ must match.
# A wheel's build always has CXX set, to the compiler that built Python.
if(NOT CMAKE_CXX_COMPILER AND (SKBUILD OR NOT DEFINED ENV{CXX}) AND NOT MLIR_DIR
   AND NOT TDKIT_STATIC_LLVM)
  find_program(TDKIT_CLANG clang++ PATHS /usr/lib/llvm-22/bin NO_DEFAULT_PATH)
  if(TDKIT_CLANG)
    set(CMAKE_CXX_COMPILER ${TDKIT_CLANG})
  endif()
endif()
project(tdkit VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Settings.cmake)
if(TDKIT_STATIC_LLVM)
  include(cmake/StaticMlir.cmake)
else()
  include(cmake/FindMlir.cmake)
endif()
include(cmake/Sanitize.cmake)

add_subdirectory(base)
add_subdirectory(runtime)
add_subdirectory(dialect)
add_subdirectory(lowering)
add_subdirectory(td_kernels)
add_subdirectory(sim)
add_subdirectory(python)
add_subdirectory(tools)
if(NOT SKBUILD)  # A wheel holds none of these.
  add_subdirectory(examples)
  add_subdirectory(bench/ascend)
  add_subdirectory(bench/cpu)
  add_subdirectory(bench/graph)
  add_subdirectory(bench/launch)
  enable_testing()
  add_subdirectory(test)  # Last, since check-tdkit depends on every target before it.
endif()

include(cmake/Install.cmake)
