find_package(CUDAToolkit 11.4 QUIET)
if(NOT TARGET CUDA::cublasLt OR NOT TARGET CUDA::nvrtc OR NOT TARGET CUDA::cuda_driver)
  message(STATUS "No CUDA toolkit found: building without the cuda backend")
  return()
endif()

gpud_add_backend(cuda api.cpp backend.cpp compiler.cpp cublas_matmul.cpp device.cpp graph.cpp)
target_link_libraries(gpud_backend_cuda PRIVATE
  gpud_backend_common CUDA::cuda_driver CUDA::nvrtc CUDA::cublasLt)
