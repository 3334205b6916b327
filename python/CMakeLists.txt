# The `tdkit` package. A plain build lays it out in build/python, ready for PYTHONPATH; a wheel
# takes the sources from here and the rest from the install component `python`.
if(SKBUILD)
  set(required REQUIRED)
endif()
find_package(Python 3.10 ${required} COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(STATUS "No Python headers: skipping the tdkit package")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/tdkit)

add_library(tdkit_binding STATIC native/binding.c)
target_link_libraries(tdkit_binding PUBLIC Python::Module tdkit_base tdkit_runtime)
target_compile_definitions(tdkit_binding PUBLIC Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)

# Builds the extension module tdkit.<name> from the sources that follow, as tdkit_python<name>.
function(tdkit_add_extension name)
  add_library(tdkit_python${name} MODULE ${ARGN})
  target_link_libraries(tdkit_python${name} PRIVATE tdkit_binding ${CMAKE_DL_LIBS})
  set_target_properties(tdkit_python${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})
  set_property(TARGET tdkit_python${name} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/lib")
  add_dependencies(tdkit_python tdkit_python${name})
  install(TARGETS tdkit_python${name} LIBRARY DESTINATION tdkit COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

add_custom_target(tdkit_python)
tdkit_add_extension(_runtime native/arguments.c native/handles.c native/interrupts.c
  native/launches.c native/runtime_module.c native/torch_threads.c)
tdkit_add_extension(_compiler native/compiler_module.c)
target_link_libraries(tdkit_python_compiler PRIVATE tdkit)
tdkit_add_extension(_kernels native/kernels_module.c)
target_link_libraries(tdkit_python_kernels PRIVATE tdkit_kernels tdkit)

# Links rather than copies, so that an edit needs no build.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tdkit tdkit/*)
list(REMOVE_ITEM sources __pycache__)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tdkit/${source} ${package}/${source} SYMBOLIC)
endforeach()

# torch.compile finds a backend by its entry point, so the build folder declares that one too.
set(metadata ${PROJECT_BINARY_DIR}/python/tdkit_build-0.dist-info)
file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: tdkit-build\nVersion: 0\n")
file(WRITE ${metadata}/entry_points.txt
  "[torch_dynamo_backends]\ntdkit = tdkit._backend:compile_graph\n")
