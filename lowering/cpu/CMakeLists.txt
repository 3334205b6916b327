target_sources(tdkit_lowering PRIVATE
  assign_lanes.c fuse_elementwise.c fuse_panels.c insert_transposes.c machine.c mask_dots.c
  outline.c pair_bf16.c plan_scratch.c return_on_failure.c schedule.c target.c used_extent.c
  vectorize.c widen_floats.c
  emit/atomics.c emit/blocking.c emit/buffers.c emit/control.c emit/copies.c emit/dot.c
  emit/elementwise.c emit/host.c emit/live_range.c emit/loops.c emit/math.c
  emit/placement.c emit/pointers.c emit/prefetch.c
  emit/rearrange.c emit/reductions.c emit/values.c emit/windows.c)
