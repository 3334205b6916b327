# What the compiler shares with the runtime: the artifact format, CPU features and error messages.
add_library(tdkit_artifact STATIC artifact.c cpu_features.c error.c)

add_library(tdkit_runtime SHARED vendor.c)
target_link_libraries(tdkit_runtime PRIVATE tdkit_artifact ${CMAKE_DL_LIBS})
