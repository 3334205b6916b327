target_sources(tdkit_lowering PRIVATE allocate.c axes.c elementary.c narrow_floats.c)
