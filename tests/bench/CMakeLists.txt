add_executable(gpud_bench baselines.cpp matmul.cpp)
target_link_libraries(gpud_bench PRIVATE gpud_test_support PkgConfig::OPENBLAS)

if(TARGET gpud_backend_cuda)
  find_package(CUDAToolkit REQUIRED)
  target_compile_definitions(gpud_bench PRIVATE GPUD_BENCH_CUBLAS)
  target_link_libraries(gpud_bench PRIVATE CUDA::cublas CUDA::cudart_static)
endif()
