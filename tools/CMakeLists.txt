add_executable(td-opt opt/Main.cpp opt/registry.c opt/screen.c)
target_link_libraries(td-opt PRIVATE tdkit_lowering tdkit_dialect)

find_library(JANSSON_LIBRARY jansson REQUIRED)

add_library(tdkit_cli STATIC common/cli.c common/files.c)
target_link_libraries(tdkit_cli PUBLIC tdkit tdkit_runtime tdkit_base)

add_executable(td-compile td-compile.c)
target_link_libraries(td-compile PRIVATE tdkit_cli)

add_library(tdkit_cases STATIC run/array.c run/case.c run/case_flags.c run/fields.c run/npy.c)
target_link_libraries(tdkit_cases PUBLIC tdkit_cli ${JANSSON_LIBRARY})

add_executable(td-run td-run.c run/compare.c run/guard.c run/trial.c)
target_link_libraries(td-run PRIVATE tdkit_cases)

add_executable(td-tune td-tune.c tune/search.c tune/workload.c)
target_link_libraries(td-tune PRIVATE tdkit_cli tdkit_kernels_host)
