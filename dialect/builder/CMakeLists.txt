target_sources(tdkit_dialect PRIVATE
  arithmetic.c builder.c memory.c operands.c shapes.c structure.c)
