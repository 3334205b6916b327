target_sources(tdkit_lowering PRIVATE
  barriers.c
  check_accesses.c
  close_inductions.c
  count_trips.c
  expand_descriptors.c
  find_runs.c
  fold_accumulators.c
  fold_powers.c
  fold_views.c
  hoist_scalars.c
  lower_descriptors.c
  pipeline.c
  pipeline_loops.c
  prove_bounds.c
  raise_pointers.c
  split_loops.c
)
