# The stand-in for libascendcl, which the runtime opens when simulating.
add_library(tdkit_ascend_sim SHARED
  acl.c arith.c convert.c cost.c cube.c execute.c global.c hazards.c host_source.c machine.c
  matrix.c memory.c move.c streams.c sync.c tile.c timeline.c vector.c)
target_link_libraries(tdkit_ascend_sim PRIVATE tdkit_sim_common tdkit_base Threads::Threads m)
# The loops over elements need to be unswitched and vectorised.
set_source_files_properties(arith.c cube.c matrix.c PROPERTIES COMPILE_OPTIONS -O3)

set(embedded instruction.h pto_types.hpp pto_instructions.hpp)
list(TRANSFORM embedded PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_source_files_properties(host_source.c PROPERTIES
  COMPILE_DEFINITIONS SOURCE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}" OBJECT_DEPENDS "${embedded}")
