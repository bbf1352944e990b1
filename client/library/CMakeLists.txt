add_subdirectory(connection)
add_subdirectory(session)
add_subdirectory(api)
