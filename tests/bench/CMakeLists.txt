add_executable(gpud_bench_wire bare.cpp process_meters.cpp relay.cpp wire.cpp)
target_link_libraries(gpud_bench_wire PRIVATE gpud_test_support ${CMAKE_DL_LIBS})

add_executable(gpud_bench_planning planning.cpp)
target_link_libraries(gpud_bench_planning PRIVATE gpud_lowering gpud_test_support)

# Modules, since a machine may lack any of the drivers.
function(gpud_add_direct name)
  if(TARGET gpud_backend_${name})
    add_library(gpud_direct_${name} MODULE direct/${name}.cpp)
    set_target_properties(gpud_direct_${name} PROPERTIES
      OUTPUT_NAME ${name} PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/direct")
    target_link_libraries(gpud_direct_${name} PRIVATE ${ARGN})
    add_dependencies(gpud_bench_wire gpud_direct_${name})
  endif()
endfunction()

find_package(CUDAToolkit QUIET)
find_package(OpenCL QUIET)
gpud_add_direct(cuda CUDA::cuda_driver)
gpud_add_direct(opencl OpenCL::OpenCL)
gpud_add_direct(vulkan gpud_vulkan)
