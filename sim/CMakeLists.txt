add_subdirectory(amd)
add_subdirectory(ascend)
