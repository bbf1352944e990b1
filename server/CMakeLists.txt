find_package(Boost 1.74 REQUIRED CONFIG)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)

# Each uses only those before it.
foreach(folder process state keys io options graph lowering runtime device trials tuning verify compile
    worker supervisor)
  add_subdirectory(${folder})
endforeach()

add_executable(gpud main.cpp)
target_link_libraries(gpud PRIVATE gpud_compile gpud_options gpud_supervisor gpud_worker)
add_dependencies(gpud gpud_backends)
