add_library(tdkit_lowering OBJECT pass.c)
target_link_libraries(tdkit_lowering PUBLIC tdkit_dialect tdkit_support tdkit_mlir)

add_subdirectory(common)
add_subdirectory(llvm)
add_subdirectory(cpu)
add_subdirectory(amd)
add_subdirectory(ascend)
