add_executable(launch-cost launch_cost.c)
target_link_libraries(launch-cost PRIVATE tdkit tdkit_runtime)
