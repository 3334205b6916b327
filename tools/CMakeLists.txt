add_executable(td-opt opt/Main.cpp opt/registry.c)
target_link_libraries(td-opt PRIVATE tdkit_lowering tdkit_dialect)
