// Preloaded before cuda_shim.cpp, it makes that card a recent one, which opens, obeys cues.hpp and
// computes nothing. Its kernels allow blocks of 128 threads, and 1 MiB of its memory is free. NVRTC
// is the real one.

#include <cublasLt.h>
#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include <cstring>

#include "mocks/cues.hpp"

namespace {

constexpr unsigned max_threads = 128;

}  // namespace

#pragma GCC visibility push(default)

// CUDA's header renames some functions, so the name is expanded before it is quoted.
#define QUOTED(name) #name
#define SUCCEEDS(name)                     \
  int succeeds_##name() asm(QUOTED(name)); \
  int succeeds_##name() {                  \
    return 0;                              \
  }

SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuDevicePrimaryCtxRelease)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuGetErrorString)
SUCCEEDS(cuStreamCreate)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuEventCreate)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuMemAlloc)
SUCCEEDS(cuMemFree)
SUCCEEDS(cuMemcpyHtoDAsync)
SUCCEEDS(cuModuleLoadData)
SUCCEEDS(cuModuleGetFunction)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuGraphCreate)
SUCCEEDS(cuGraphAddKernelNode)
SUCCEEDS(cuGraphInstantiateWithFlags)
SUCCEEDS(cuGraphExecKernelNodeSetParams)
SUCCEEDS(cuGraphUpload)
SUCCEEDS(cuGraphLaunch)
SUCCEEDS(cublasLtCreate)

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*device*/) {
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? 8
           : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? 0
                                                                   : 48 << 10;
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t* free, size_t* /*total*/) {
  *free = 1 << 20;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction /*function*/) {
  *value = which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? max_threads : 0;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned threads, unsigned,
                        unsigned, unsigned, CUstream, void**, void**) {
  return threads <= max_threads ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr /*from*/, size_t size, CUstream /*stream*/) {
  std::memset(to, 0, size);
  return CUDA_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  OBEY_CUES(nvrtcResult);
  return reinterpret_cast<decltype(&nvrtcCompileProgram)>(dlsym(RTLD_NEXT, __func__))(
      program, count, options);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t, int,
                                              cublasLtMatmulHeuristicResult_t*, int*) {
  OBEY_CUES(cublasStatus_t);
  return CUBLAS_STATUS_NOT_SUPPORTED;
}

#pragma GCC visibility pop
