find_path(VOLK_INCLUDE_DIR volk.c REQUIRED)
find_package(SPIRV-Tools-opt REQUIRED CONFIG)
find_package(SPIRV-Tools-link REQUIRED CONFIG)
find_package(glslang REQUIRED CONFIG)

add_library(gpud_volk STATIC "${VOLK_INCLUDE_DIR}/volk.c")
target_compile_options(gpud_volk PRIVATE -w)
target_include_directories(gpud_volk SYSTEM PUBLIC "${VOLK_INCLUDE_DIR}")
target_link_libraries(gpud_volk PUBLIC ${CMAKE_DL_LIBS})

gpud_add_backend(vulkan
  api.cpp backend.cpp buffer.cpp command_queue.cpp compiler.cpp device.cpp instance.cpp
  physical_device.cpp pipeline.cpp)
target_link_libraries(gpud_backend_vulkan PRIVATE gpud_backend_common gpud_volk
  SPIRV-Tools-opt glslang::SPIRV glslang::glslang glslang::glslang-default-resource-limits)
