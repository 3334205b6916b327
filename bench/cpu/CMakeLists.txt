add_library(fma_limit MODULE fma_limit.c)
target_compile_options(fma_limit PRIVATE -O3 -ffp-contract=fast)
