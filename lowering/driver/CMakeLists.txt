target_sources(tdkit_lowering PRIVATE
  compile.c
  embed.c
  pipeline.c
  screen.c
  source.c
)
