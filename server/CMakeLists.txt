find_package(Boost 1.74 REQUIRED CONFIG)
find_package(spdlog REQUIRED)

gpud_add_layer(gpud_server STATIC
  log.cpp
  io/channel.cpp io/connection.cpp io/event_loop.cpp io/link.cpp
  planner/axes.cpp planner/job_queue.cpp planner/matmul.cpp planner/memory_pool.cpp
  planner/planner.cpp planner/reduction.cpp
  supervisor/children.cpp supervisor/device_numbers.cpp supervisor/discovery.cpp
  supervisor/fleet.cpp supervisor/gateway.cpp supervisor/listener.cpp supervisor/served_device.cpp
  supervisor/supervisor.cpp
  worker/buffers.cpp worker/damage.cpp worker/probe.cpp worker/scheduler.cpp worker/session.cpp
  worker/worker.cpp)
# Boost 1.74's coroutine support does not compile with newer standard libraries.
target_compile_definitions(gpud_server PRIVATE BOOST_ASIO_DISABLE_CO_AWAIT)
target_link_libraries(gpud_server
  PUBLIC gpud_backend_interface Threads::Threads
  PRIVATE Boost::headers nlohmann_json::nlohmann_json spdlog::spdlog ${CMAKE_DL_LIBS})

add_executable(gpud main.cpp)
target_link_libraries(gpud PRIVATE gpud_server CLI11::CLI11)
add_dependencies(gpud gpud_backends)
