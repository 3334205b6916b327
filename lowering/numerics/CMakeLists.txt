target_sources(tdkit_lowering PRIVATE
  elementwise.c
  formulas.c
  formulas_by_exp.c
  formulas_f32.c
  formulas_f64.c
  formulas_special.c
  legalize.c
  narrow_floats.c
)
