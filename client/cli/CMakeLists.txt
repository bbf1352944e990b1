add_executable(gpuctl
  devices.cpp main.cpp npy.cpp operands.cpp output_file.cpp progress_bar.cpp run.cpp terminal.cpp)
target_link_libraries(gpuctl PRIVATE gpud::gpud CLI11::CLI11 nlohmann_json::nlohmann_json)
