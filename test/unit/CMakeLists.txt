add_executable(ops-test ops_test.c)
target_link_libraries(ops-test PRIVATE tdkit_dialect)
