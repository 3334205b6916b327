target_sources(tdkit_lowering PRIVATE
  expansions.c
  instructions.c
  legalize.c
  machine.c
  order.c
  target.c
  window.c
  bufferize/bufferize.c
  bufferize/control.c
  bufferize/cube_ops.c
  bufferize/flatten.c
  bufferize/programs.c
  bufferize/rearrange.c
  bufferize/reductions.c
  bufferize/scalar_loops.c
  bufferize/tiles.c
  bufferize/transfers.c
  bufferize/variables.c
  bufferize/vector_memory.c
  bufferize/vector_ops.c
  bufferize/vector_runs.c
  bufferize/vectorize.c
  bufferize/vectorize_folds.c
  bufferize/vectorize_integers.c
  cores/assign_cores.c
  cores/assume_rows.c
  cores/batch_trips.c
  cores/build_rings.c
  cores/cut_stages.c
  cores/deal_programs.c
  cores/flatten_masks.c
  cores/order_memory.c
  cores/separate_cores.c
  cores/skew.c
  cores/split_dots.c
  emit/body.c
  emit/emit.c
  emit/scalars.c
  memory/coalesce.c
  memory/place.c
  memory/rotate.c
  memory/synchronize.c
  strips/carry_folds.c
  strips/cut_strips.c
  strips/fit_stages.c
  strips/group_strips.c
  strips/interleave.c
  strips/loop_strips.c
  strips/order_strips.c
  strips/rematerialize.c
  strips/spill_strips.c
  strips/split_rows.c
)

# Every emitted file begins with the prelude, which emit.c includes as a list of bytes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS emit/prelude.hpp.in)
file(READ emit/prelude.hpp.in prelude HEX)
string(REGEX REPLACE "(..)" "0x\\1," prelude "${prelude}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/lowering/ascend/prelude.inc CONTENT "${prelude}\n")
target_include_directories(tdkit_lowering SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
