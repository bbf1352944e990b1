add_subdirectory(tasks)
add_subdirectory(assembly)
