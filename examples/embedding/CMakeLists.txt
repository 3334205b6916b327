# These build against an installed tdkit:
#   cmake -S examples/embedding -B examples-build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(tdkit_examples LANGUAGES C CXX)
find_package(tdkit 0.1 REQUIRED)

add_executable(compile_and_launch compile_and_launch.c)
target_link_libraries(compile_and_launch PRIVATE tdkit::compiler)

add_executable(ahead_of_time_attention ahead_of_time_attention.c)
target_link_libraries(ahead_of_time_attention PRIVATE tdkit::kernels)

add_executable(make_attention_bundle ahead_of_time_attention.c)
target_compile_definitions(make_attention_bundle PRIVATE WITH_COMPILER)
target_link_libraries(make_attention_bundle PRIVATE tdkit::kernels tdkit::compiler)

# The host and tdkit must share one libMLIR. Linking the MLIRCAPIIR target would bring in a second,
# static one, so take only that target's own archive.
find_package(MLIR CONFIG REQUIRED HINTS /usr/lib/llvm-22/lib/cmake/mlir)
add_executable(host_pass_manager host_pass_manager.c)
target_include_directories(host_pass_manager PRIVATE ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_link_libraries(host_pass_manager PRIVATE tdkit::compiler
  $<TARGET_FILE:MLIRCAPITransforms> $<TARGET_FILE:MLIRCAPIIR> MLIR LLVM)
set_target_properties(host_pass_manager PROPERTIES LINKER_LANGUAGE CXX)
