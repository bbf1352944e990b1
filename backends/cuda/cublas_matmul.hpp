#pragma once

#include <cublasLt.h>

#include <array>
#include <map>
#include <optional>

#include "backends/cuda/context.hpp"

namespace gpud::core::cuda {

/// Whether the task is a Matmul of floats that a library may run.
bool is_for_cublas(const Task& task);

/// Floating-point matmul through cuBLASLt, in the context that is current.
class CublasMatmul {
 public:
  /// Opaque bits.
  using Algorithm = std::array<uint64_t, sizeof(cublasLtMatmulAlgo_t) / sizeof(uint64_t)>;

  CublasMatmul();

  /// True unless the task is not for cuBLASLt, or run() has found no algorithm for it.
  bool may_take(const Task& task) const;

  /// The one that run() has found for such a task.
  std::optional<Algorithm> known_algorithm(const Task& task) const;

  /// False, with nothing queued, if the task is not for cuBLASLt, or that has no algorithm that
  /// keeps gpud's precision.
  bool run(const Task& task, std::span<Memory* const> memory, CUstream stream);

 private:
  using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;
  using Key = std::array<int64_t, 19>;

  struct Plan {
    Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation;
    Layout first, second, result;
    std::optional<cublasLtMatmulAlgo_t> algorithm;
  };

  static Key key_of(const MatmulProblem& problem);
  static Layout layout_of(const MatmulProblem::Matrix& matrix, int64_t rows, int64_t columns,
                          int64_t batch);
  Plan make_plan(const MatmulProblem& problem) const;

  Owned<cublasLtHandle_t, cublasLtDestroy> handle_;
  DeviceBytes workspace_;
  std::map<Key, Plan> plans_;
};

}  // namespace gpud::core::cuda
