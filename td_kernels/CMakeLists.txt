# What the kernels and their host code share.
add_library(tdkit_variant STATIC profiles.c variant.c)
target_link_libraries(tdkit_variant PUBLIC tdkit_base)

# The kernels' source is part of the compiler library.
target_sources(tdkit PRIVATE
  append.c backward.c compiler.c dropout.c forward.c frame.c hidden.c matrices.c rules.c runs.c
  scores.c sequence.c softmax.c survey.c visibility.c)
target_link_libraries(tdkit PRIVATE tdkit_variant ${CMAKE_DL_LIBS})

# Their host code needs no LLVM.
add_library(tdkit_kernels_host OBJECT
  host/attention.c host/block_lists.c host/blocks.c host/files.c host/indices.c host/launch.c
  host/library.c host/list.c host/matrices.c host/pages.c host/problem.c host/survey.c
  host/tensor.c host/tiles.c)
target_link_libraries(tdkit_kernels_host PUBLIC tdkit_runtime tdkit_variant tdkit_base)

add_library(tdkit_kernels SHARED)
target_link_libraries(tdkit_kernels PUBLIC tdkit_runtime PRIVATE tdkit_kernels_host)
