#pragma once

#include <cublasLt.h>

#include <array>
#include <map>
#include <optional>

#include "backends/cuda/api.hpp"
#include "kernels/tasks/task.hpp"

namespace gpud::core::cuda {

/// Floating-point matmul through cuBLASLt, in the context that is current.
class CublasMatmul {
 public:
  /// The allocations that hold C, A and B.
  using Allocations = std::array<CUdeviceptr, 3>;

  CublasMatmul();

  /// Nothing if cuBLASLt has not been asked about this problem yet.
  std::optional<bool> supports(const MatmulProblem& problem) const;

  /// False, with nothing queued, if cuBLASLt has no algorithm that keeps gpud's precision.
  bool run(const MatmulProblem& problem, const Allocations& allocations, CUstream stream);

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
