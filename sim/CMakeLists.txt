find_package(Threads REQUIRED)

# Each simulator links a copy of its own, and so has its own streams, counters and timelines.
add_library(tdkit_sim_common OBJECT
  common/footprint.c common/order.c common/tally.c common/timeline.c)
target_link_libraries(tdkit_sim_common PUBLIC tdkit_base Threads::Threads)

add_subdirectory(amd)
add_subdirectory(ascend)
