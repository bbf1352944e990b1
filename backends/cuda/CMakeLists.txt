find_package(CUDAToolkit 11.4 QUIET)
if(NOT TARGET CUDA::cublasLt OR NOT TARGET CUDA::nvrtc OR NOT TARGET CUDA::cuda_driver)
  message(STATUS "No CUDA toolkit found: building without the cuda backend")
  return()
endif()

gpud_add_backend(cuda api.cpp backend.cpp compiler.cpp cublas_matmul.cpp device.cpp graph.cpp
  module.cpp recording.cpp user_code.cpp)
target_link_libraries(gpud_backend_cuda PRIVATE
  gpud_backend_common CUDA::cuda_driver CUDA::nvrtc CUDA::cublasLt)
list(GET CUDAToolkit_INCLUDE_DIRS 0 toolkit_headers)
set_source_files_properties(compiler.cpp PROPERTIES
  COMPILE_DEFINITIONS "GPUD_CUDA_HEADERS=\"${toolkit_headers}\"")
# A toolkit's folder is seldom on the loader's path.
cmake_path(GET CUDA_nvrtc_LIBRARY PARENT_PATH toolkit_libraries)
set_target_properties(gpud_backend_cuda PROPERTIES INSTALL_RPATH "${toolkit_libraries}")
