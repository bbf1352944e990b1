#include "bench/baselines.hpp"

#include <cblas.h>

#ifdef GPUD_BENCH_CUBLAS
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#endif

namespace gpud::bench {

Multiply openblas_baseline(const Problem& problem) {
  const int n = problem.side;
  return
      [&problem, n, c = std::vector<float>(problem.a.size() / sizeof(float))](int repeats) mutable {
        for (int i = 0; i < repeats; ++i) {
          cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1,
                      reinterpret_cast<const float*>(problem.a.data()), n,
                      reinterpret_cast<const float*>(problem.b.data()), n, 0, c.data(), n);
        }
      };
}

#ifdef GPUD_BENCH_CUBLAS

namespace {

void check(int status) {
  if (status != 0)
    throw std::runtime_error("the cuBLAS baseline failed: " + std::to_string(status));
}

std::shared_ptr<void> on_device(const std::vector<char>& bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes.size()));
  std::shared_ptr<void> owner(memory, cudaFree);
  check(cudaMemcpy(memory, bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  return owner;
}

}  // namespace

Multiply cublas_baseline(const Problem& problem) {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) return {};
  cublasHandle_t created = nullptr;
  check(cublasCreate(&created));
  const std::shared_ptr<cublasContext> handle(created, cublasDestroy);
  const cudaDataType type = problem.dtype == DType::f16 ? CUDA_R_16F : CUDA_R_32F;
  return [handle, type, n = problem.side, a = on_device(problem.a), b = on_device(problem.b),
          c = on_device(problem.a)](int repeats) {
    const float one = 1;
    const float zero = 0;
    for (int i = 0; i < repeats; ++i) {
      check(cublasGemmEx(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b.get(), type, n,
                         a.get(), type, n, &zero, c.get(), type, n, CUBLAS_COMPUTE_32F,
                         CUBLAS_GEMM_DEFAULT));
    }
    check(cudaDeviceSynchronize());
  };
}

#else

Multiply cublas_baseline(const Problem& /*problem*/) {
  return {};
}

#endif

}  // namespace gpud::bench
