target_sources(tdkit_lowering PRIVATE
  Bridge.cpp avoid_poison.c branches.c codegen.c limit_hoisting.c link.c ops.c to_llvm.c)

# LLD comes as archives. Its CMake package would also require those of zlib and zstd.
find_package(ZLIB REQUIRED)
find_library(TDKIT_ZSTD NAMES zstd libzstd.so.1 REQUIRED)
find_library(TDKIT_LLD_ELF lldELF HINTS ${LLVM_LIBRARY_DIRS} REQUIRED)
find_library(TDKIT_LLD_COMMON lldCommon HINTS ${LLVM_LIBRARY_DIRS} REQUIRED)
target_link_libraries(tdkit_mlir INTERFACE
  ${TDKIT_LLD_ELF} ${TDKIT_LLD_COMMON} LLVM ${ZLIB_LIBRARIES} ${TDKIT_ZSTD})
