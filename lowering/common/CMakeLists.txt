target_sources(tdkit_lowering PRIVATE
  access.c
  allocate.c
  axes.c
  elementary.c
  expand_descriptors.c
  lower_descriptors.c
  narrow_floats.c
  pipeline.c
)
