target_sources(tdkit_dialect PRIVATE
  arithmetic.c builder.c memory.c operands.c scalar_function.c shapes.c slopes.c structure.c)
