add_executable(example-prefill prefill.c)
target_link_libraries(example-prefill PRIVATE tdkit_kernels tdkit m)

add_executable(example-softmax-builder softmax_builder.c)
target_link_libraries(example-softmax-builder PRIVATE tdkit tdkit_runtime m)

add_executable(example-bundle-make bundle.c)
target_compile_definitions(example-bundle-make PRIVATE WITH_COMPILER)
target_link_libraries(example-bundle-make PRIVATE tdkit_kernels tdkit)

add_executable(example-bundle-run bundle.c)
target_link_libraries(example-bundle-run PRIVATE tdkit_kernels)
