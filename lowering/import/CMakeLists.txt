target_sources(tdkit_lowering PRIVATE
  block_pointers.c check.c check_size.c dot_scaled.c elementwise.c extern_functions.c flatten.c import.c
  inline.c loops.c memory.c pipeline.c shapes.c structure.c tensors.c widen.c)
