# Apart, so that it can be fuzzed.
add_library(gpuctl_npy STATIC npy.cpp)
set_target_properties(gpuctl_npy PROPERTIES CXX_STANDARD 20)
target_include_directories(gpuctl_npy PUBLIC .)
target_link_libraries(gpuctl_npy PUBLIC gpud::gpud)

# Apart, so that tests can give it timings of their own.
add_library(gpuctl_verdict STATIC
  terminal.cpp compare/ranking.cpp compare/verdict.cpp workloads.cpp)
set_target_properties(gpuctl_verdict PROPERTIES CXX_STANDARD 20 UNITY_BUILD ON)
target_include_directories(gpuctl_verdict PUBLIC .)
target_link_libraries(gpuctl_verdict PUBLIC gpud::gpud gpud_reference nlohmann_json::nlohmann_json)

add_executable(gpuctl
  compile.cpp devices.cpp discover.cpp doctor.cpp exec.cpp file_formats.cpp main.cpp operands.cpp
  output_file.cpp progress_bar.cpp run.cpp servers.cpp status.cpp targets.cpp verify.cpp
  compare/bench.cpp compare/compare.cpp compare/data_report.cpp compare/html_report.cpp
  compare/inputs.cpp compare/plain.cpp compare/plot.cpp compare/text_report.cpp)
set_target_properties(gpuctl PROPERTIES CXX_STANDARD 20 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
target_link_libraries(gpuctl PRIVATE
  gpuctl_npy gpuctl_verdict gpud_manuals Threads::Threads)
if(GPUD_STATIC)
  target_sources(gpuctl PRIVATE static_names.cpp)
  target_link_options(gpuctl PRIVATE -static -s LINKER:--gc-sections)
endif()
