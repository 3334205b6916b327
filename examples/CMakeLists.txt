add_executable(example-prefill prefill.c)
target_link_libraries(example-prefill PRIVATE tdkit_kernels tdkit m)
