# Finds LLVM and MLIR 22 and defines `tdkit_mlir`, the one target through which we use them.
find_package(MLIR CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT MLIR_FOUND OR NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR
    "tdkit needs LLVM, MLIR and LLD 22 with their headers. On Debian or Ubuntu install "
    "libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools liblld-22-dev; elsewhere pass "
    "-DMLIR_DIR=<prefix>/lib/cmake/mlir.")
endif()

add_library(tdkit_mlir INTERFACE)
target_include_directories(tdkit_mlir SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})

# The imported C API targets would link all of MLIR statically, so take only their own archives.
foreach(part Arith ControlFlow Conversion Func LLVM Math ROCDL SCF Target Transforms UB Vector IR)
  target_link_libraries(tdkit_mlir INTERFACE $<TARGET_FILE:MLIRCAPI${part}>)
endforeach()
target_link_libraries(tdkit_mlir INTERFACE MLIR LLVM)
