# What gpuctl and the Python package both say of a program's time. It sees only the public headers.
find_package(nlohmann_json REQUIRED)
add_library(gpud_reports STATIC
  costs.cpp journal.cpp peaks.cpp profile_report.cpp split.cpp text.cpp trace.cpp)
set_target_properties(gpud_reports PROPERTIES UNITY_BUILD ON)
target_include_directories(gpud_reports PUBLIC include)
target_link_libraries(gpud_reports PUBLIC gpud::gpud nlohmann_json::nlohmann_json)
