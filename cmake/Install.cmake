# What `cmake --install` lays out: the SDK, or with `--component python` the native part of a wheel.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(libraries tdkit tdkit_kernels tdkit_runtime)
set(simulators tdkit_sim_gfx942 tdkit_ascend_sim)  # The runtime looks for them beside itself.
set(wheel_tools td-compile td-run td-tune)
set(tools ${wheel_tools} td-opt)

# The binary interface only grows, so this does not follow the release's number.
set_target_properties(${libraries} PROPERTIES SOVERSION 1)
set_target_properties(tdkit PROPERTIES EXPORT_NAME compiler)
set_target_properties(tdkit_kernels PROPERTIES EXPORT_NAME kernels)
set_target_properties(tdkit_runtime PROPERTIES EXPORT_NAME runtime)
set_target_properties(${libraries} ${simulators} PROPERTIES
  INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
# The libraries are in ../lib in the Python package, and in the SDK where the system keeps them.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(${tools} PROPERTIES
  INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON)

if(TARGET tdkit_python)
  add_dependencies(tdkit_python ${libraries} ${simulators} ${wheel_tools})
  install(TARGETS ${libraries} ${simulators}
    LIBRARY DESTINATION tdkit/lib COMPONENT python EXCLUDE_FROM_ALL NAMELINK_SKIP)
  install(TARGETS ${wheel_tools} RUNTIME DESTINATION tdkit/bin COMPONENT python EXCLUDE_FROM_ALL)
endif()
if(SKBUILD)
  return()
endif()

install(DIRECTORY include/tdkit TYPE INCLUDE)
install(TARGETS ${libraries} EXPORT tdkit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS ${simulators} ${tools})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tdkit)
install(EXPORT tdkit NAMESPACE tdkit:: FILE tdkitConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(tdkitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tdkitConfigVersion.cmake DESTINATION ${package_folder})

# Paths are relative to the .pc file, so the tree can be moved.
file(RELATIVE_PATH pkgconfig_to_include
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(library IN LISTS libraries)
  string(REPLACE _ - module ${library})
  get_target_property(part ${library} EXPORT_NAME)
  set(requires tdkit-runtime)
  list(REMOVE_ITEM requires ${module})
  configure_file(cmake/tdkit.pc.in pkgconfig/${module}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/pkgconfig/${module}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
