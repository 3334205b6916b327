find_package(Threads REQUIRED)

add_subdirectory(fuzz)
add_subdirectory(runtime)

add_executable(builder-tests builder_test.c)
target_link_libraries(builder-tests PRIVATE tdkit)

add_executable(library-tests library_test.c)
target_link_libraries(library-tests PRIVATE tdkit_kernels tdkit Threads::Threads)

add_executable(sized-tests sized_test.c)
target_link_libraries(sized-tests PRIVATE tdkit_kernels tdkit)

add_executable(stored-bundle-test stored_bundle_test.c)
target_link_libraries(stored-bundle-test PRIVATE tdkit_kernels tdkit)

add_executable(lifetime-test lifetime_test.c)
target_link_libraries(lifetime-test PRIVATE tdkit tdkit_runtime Threads::Threads)

add_executable(device-ops-test device_ops_test.c)
target_link_libraries(device-ops-test PRIVATE tdkit tdkit_runtime ${CMAKE_DL_LIBS})

add_executable(codegen-test codegen_test.c)
target_link_libraries(codegen-test PRIVATE tdkit_lowering tdkit_dialect)

add_executable(ops-test ops_test.c)
target_link_libraries(ops-test PRIVATE tdkit_dialect)

add_executable(embed-test embed_test.c)
target_link_libraries(embed-test PRIVATE tdkit_lowering tdkit_dialect)
