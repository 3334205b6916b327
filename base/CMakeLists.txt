add_library(tdkit_base STATIC
  arena.c artifact.c cpu_features.c dtype.c error.c hash.c map.c sized.c targets.c text.c)
target_link_libraries(tdkit_base PUBLIC m)
