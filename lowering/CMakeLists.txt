add_library(tdkit_lowering OBJECT pass.c signature.c)
target_link_libraries(tdkit_lowering PUBLIC tdkit_dialect tdkit_base tdkit_mlir)

add_subdirectory(driver)
add_subdirectory(import)
add_subdirectory(analysis)
add_subdirectory(transforms)
add_subdirectory(numerics)
add_subdirectory(llvm)
add_subdirectory(cpu)
add_subdirectory(amd)
add_subdirectory(ascend)

# The compiler library. Hiding MLIR's C API lets it share a process with another copy of MLIR.
add_library(tdkit SHARED)
target_link_libraries(tdkit PRIVATE tdkit_lowering tdkit_dialect
  INTERFACE tdkit_runtime)  # Its headers include runtime.h.
target_link_options(tdkit PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/driver/exports.map)
if(NOT TDKIT_SANITIZE)  # A sanitizer's functions come from the program.
  target_link_options(tdkit PRIVATE LINKER:--no-undefined)
endif()
