# `ctest` runs lit, and pytest once for each folder. lit runs the programs in unit/.
add_subdirectory(unit)

find_program(TDKIT_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR})
find_package(Python 3.10 QUIET COMPONENTS Interpreter)

# A tool that was not found fails its tests, so that a run without it cannot pass.
function(tdkit_add_suite name)
  add_test(NAME ${name} COMMAND ${ARGN} test/${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES RUN_SERIAL ON  # Each uses every core.
    ENVIRONMENT "TDKIT_BUILD_DIR=${PROJECT_BINARY_DIR}")
endfunction()

tdkit_add_suite(lit ${TDKIT_LIT} --succinct --verbose)
if(NOT Python_EXECUTABLE)
  set(Python_EXECUTABLE Python-NOTFOUND)
endif()
foreach(folder numeric targets product)
  tdkit_add_suite(${folder} ${Python_EXECUTABLE} -m pytest --numprocesses logical)
endforeach()

# A target cannot depend on `all`, so this finds what `all` holds.
function(tdkit_depend_on_folder dependent folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM targets ${dependent})
  if(targets)
    add_dependencies(${dependent} ${targets})
  endif()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    tdkit_depend_on_folder(${dependent} ${child})
  endforeach()
endfunction()

add_custom_target(check-tdkit COMMAND ${CMAKE_CTEST_COMMAND} --output-on-failure USES_TERMINAL)
tdkit_depend_on_folder(check-tdkit ${PROJECT_SOURCE_DIR})
