add_executable(example_classify classify.c)
target_link_libraries(example_classify PRIVATE gpud::gpud)

add_executable(example_camera camera.cpp)
target_link_libraries(example_camera PRIVATE gpud::gpud)
set_target_properties(example_camera PROPERTIES CXX_STANDARD 17)
