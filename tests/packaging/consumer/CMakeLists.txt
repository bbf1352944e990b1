# An application's project. The tests put the examples beside this file.
cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)

find_package(gpud 0.1 REQUIRED)

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE gpud::gpud)

add_executable(camera camera.cpp)
target_compile_features(camera PRIVATE cxx_std_17)
target_link_libraries(camera PRIVATE gpud::gpud)
