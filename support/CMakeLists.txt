add_library(tdkit_support STATIC arena.c map.c text.c)
