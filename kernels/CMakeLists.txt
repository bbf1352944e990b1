set(sources
  preludes/cuda.cuh preludes/opencl.cl preludes/vulkan.glsl preludes/vulkan_math.glsl
  ../protocol/scalars.inc ../protocol/float_functions.inc ../protocol/integer_functions.inc
  skeletons/indexing.cl skeletons/map.cl skeletons/matmul.cl skeletons/pick.cl
  skeletons/reduce.cl)
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/embedded_sources.hpp"
  COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${generated}/embedded_sources.hpp" "-DFILES=${sources}"
          -P "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  DEPENDS ${sources} "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
  VERBATIM)

gpud_add_layer(gpud_kernels STATIC assembler.cpp launch.cpp "${generated}/embedded_sources.hpp")
target_include_directories(gpud_kernels SYSTEM PRIVATE "${generated}")
target_link_libraries(gpud_kernels PUBLIC gpud_protocol)
