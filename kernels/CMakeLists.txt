set(sources
  preludes/cuda.cuh preludes/opencl.cl preludes/vulkan.glsl preludes/vulkan_math.glsl
  ../protocol/scalars.inc ../protocol/float_functions.inc ../protocol/integer_functions.inc
  ../protocol/blocks.inc skeletons/block_product.cl skeletons/codes.cl skeletons/decode.cl
  skeletons/heads.cl skeletons/indexing.cl skeletons/lanes.cl skeletons/map.cl skeletons/matmul.cl
  skeletons/matvec.cl skeletons/pick.cl skeletons/products.cl skeletons/realign.cl
  skeletons/reduce.cl skeletons/rows.cl
  ptx/mma.cl ptx/ptx_attention.cl ptx/ptx_matmul.cl ptx/tiles.cl ptx/wgmma.cl
  cooperative/group_attention.glsl cooperative/group_matmul.glsl cooperative/layouts.glsl
  cooperative/subgroup_matmul.glsl)
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/embedded_sources.hpp"
  COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${generated}/embedded_sources.hpp" "-DFILES=${sources}"
          -P "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  DEPENDS ${sources} "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
  VERBATIM)

gpud_add_layer(gpud_kernels STATIC assembler.cpp expression_source.cpp grids.cpp launch.cpp
  source_writer.cpp tiles.cpp "${generated}/embedded_sources.hpp")
set_target_properties(gpud_kernels PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(gpud_kernels SYSTEM PRIVATE "${generated}")
target_link_libraries(gpud_kernels PUBLIC gpud_protocol)
