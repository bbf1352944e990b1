add_subdirectory(tensor)
add_subdirectory(ops)
add_subdirectory(wire)
add_subdirectory(transport)
