target_sources(tdkit_lowering PRIVATE
  assign_cores.c
  assume_rows.c
  batch_trips.c
  bufferize.c
  build_rings.c
  coalesce.c
  control.c
  cube_ops.c
  cut_stages.c
  cut_strips.c
  emit.c
  emit_body.c
  emit_scalars.c
  expansions.c
  group_strips.c
  interleave.c
  legalize.c
  loop_strips.c
  machine.c
  order.c
  order_memory.c
  order_strips.c
  place.c
  programs.c
  reductions.c
  rematerialize.c
  rotate.c
  scalar_loops.c
  separate_cores.c
  skew.c
  split_dots.c
  split_rows.c
  synchronize.c
  target.c
  tiles.c
  transfers.c
  variables.c
  vector_memory.c
  vector_ops.c
  window.c
)

# Every emitted file begins with the prelude, which emit.c includes as a list of bytes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prelude.hpp.in)
file(READ prelude.hpp.in prelude HEX)
string(REGEX REPLACE "(..)" "0x\\1," prelude "${prelude}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/lowering/ascend/prelude.inc CONTENT "${prelude}\n")
target_include_directories(tdkit_lowering SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
