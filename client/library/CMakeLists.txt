add_subdirectory(connection)
add_subdirectory(session)
add_subdirectory(compositions)
add_subdirectory(api)
