add_executable(codegen-test codegen_test.c)
target_link_libraries(codegen-test PRIVATE tdkit_lowering tdkit_dialect)
