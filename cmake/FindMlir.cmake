# Finds LLVM and MLIR 22 and defines `tdkit_mlir`, the one target through which we use them.
find_package(MLIR CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT MLIR_FOUND OR NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR
    "tdkit needs LLVM, MLIR and LLD 22 with their headers. On Debian or Ubuntu install "
    "libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools liblld-22-dev; elsewhere pass "
    "-DMLIR_DIR=<prefix>/lib/cmake/mlir.")
endif()

# MLIR identifies an op trait by its type's name, which GCC and Clang spell differently. With the
# wrong compiler everything links, but MLIR sees no trait on our ops.
get_target_property(archive MLIRCAPIIR LOCATION)
file(STRINGS ${archive} gcc_spelling LIMIT_COUNT 1 REGEX "with DesiredTypeName")
set(mlir_compiler Clang)
if(gcc_spelling)
  set(mlir_compiler GNU)
endif()
if(NOT CMAKE_CXX_COMPILER_ID MATCHES ${mlir_compiler})
  message(FATAL_ERROR
    "This MLIR was built by a ${mlir_compiler} compiler, so tdkit's C++ must be too, not by "
    "${CMAKE_CXX_COMPILER}. On Debian or Ubuntu install clang-22 and run cmake again with --fresh; "
    "elsewhere also set CXX.")
endif()

add_library(tdkit_mlir INTERFACE)
target_include_directories(tdkit_mlir SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})

# The imported C API targets would link all of MLIR statically, so take only their own archives.
foreach(part Arith ControlFlow Conversion Func GPU LLVM Math SCF Target Transforms UB Vector IR)
  target_link_libraries(tdkit_mlir INTERFACE $<TARGET_FILE:MLIRCAPI${part}>)
endforeach()
target_link_libraries(tdkit_mlir INTERFACE MLIR LLVM)
