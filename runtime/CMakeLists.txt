add_library(tdkit_runtime SHARED
  arguments.c device.c kernel.c limits.c memory.c records.c simulator.c stop.c stream.c temporary.c
  vendor.c version.c workspace.c
  graph/graph.c graph/history.c graph/lanes.c graph/order.c graph/plan.c graph/recording.c
  graph/region.c graph/ring.c graph/streams.c
  cpu/beacon.c cpu/cpu.c cpu/device.c cpu/grid.c cpu/libm.c cpu/loader.c cpu/pool.c cpu/print.c
  cpu/programs.c cpu/scratch.c cpu/tasks.c cpu/trace.c cpu/trace_graph.c
  ascend/build.c ascend/device.c hip/device.c hip/grid.c)
find_package(Threads REQUIRED)
target_link_libraries(tdkit_runtime PRIVATE tdkit_base Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(tdkit_runtime PRIVATE TDKIT_VERSION="${PROJECT_VERSION}")
# Small enough to embed anywhere. GNU ld pads the file to whole pages, which on Arm are 64 KiB.
target_compile_options(tdkit_runtime PRIVATE $<$<CONFIG:Release>:-Os>)
include(CheckLinkerFlag)
set(with_lld -B${LLVM_TOOLS_BINARY_DIR} -fuse-ld=lld)
check_linker_flag(C "${with_lld}" TDKIT_LINKS_WITH_LLD)
target_link_options(tdkit_runtime PRIVATE "$<$<BOOL:${TDKIT_LINKS_WITH_LLD}>:${with_lld}>")
# Its threads and its fork handler must not outlive its code.
target_link_options(tdkit_runtime PRIVATE LINKER:-z,nodelete)
