# Thin clients build the library and the plugin with compilers as old as GCC 7.
set(CMAKE_CXX_STANDARD 17)

add_subdirectory(library)
if(GPUD_GPUCTL)
  add_subdirectory(cli)
endif()
add_subdirectory(ggml)
add_subdirectory(onnx)
if(GPUD_PYTHON)
  add_subdirectory(python)
endif()
