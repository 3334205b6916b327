add_library(runtime_probe MODULE probe.c)
add_library(runtime_mixer MODULE mixer.c)
set_target_properties(runtime_probe runtime_mixer PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(runtime-tests
  fixture.c test_arguments.c test_host.c test_loading.c test_misuse.c test_streams.c
  test_threads.c)
target_sources(runtime-tests PRIVATE mixing.c test_graphs.c test_random_graphs.c test_stopping.c)
target_link_libraries(runtime-tests PRIVATE tdkit_runtime tdkit_base)
target_compile_definitions(runtime-tests PRIVATE PROBE_PATH="$<TARGET_FILE:runtime_probe>"
  MIXER_PATH="$<TARGET_FILE:runtime_mixer>"
  STORED_GFX942_PATH="${PROJECT_SOURCE_DIR}/test/product/embedding/formats/v1/gfx942.tdk")
add_dependencies(runtime-tests runtime_mixer runtime_probe tdkit_sim_gfx942)
