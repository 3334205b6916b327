find_package(Threads REQUIRED)
add_executable(lifetime-test lifetime.c)
target_link_libraries(lifetime-test PRIVATE tdkit tdkit_runtime Threads::Threads)
