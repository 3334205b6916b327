add_executable(wrap-pto wrap_pto.c)
target_link_libraries(wrap-pto PRIVATE tdkit_base tdkit_runtime)
