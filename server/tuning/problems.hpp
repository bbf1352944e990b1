#pragma once

#include <random>

#include "server/trials/runner.hpp"

namespace gpud::core::server {

/// The arguments of one call of a workload's op.
struct Problem {
  std::vector<Runner::Tensor> inputs;
  Attributes attributes;
  int64_t terms = 0;  // products for each result, if it is to be timed
};

/// Makes what a workload's kernels are tried on. The values are small whole numbers, whose sums of
/// products are exact in any order.
class Problems {
 public:
  Problems(Runner& runner, Workload workload) : runner_(runner), workload_(workload) {}

  /// The largest takes the device about 20 ms at most.
  Problem timed();

  /// Odd sizes, and the other things that a kernel is compiled separately for.
  std::vector<Problem> odd();

 private:
  std::vector<Problem> odd_matmuls();
  std::vector<Problem> odd_attention();
  std::vector<Problem> odd_convolutions();
  Problem quantized(int64_t vectors, int64_t rows, int64_t depth);

  Runner::Tensor random(const Dims& shape, std::optional<DType> dtype = std::nullopt);
  Runner::Tensor random_blocks(int64_t rows, int64_t blocks);

  Runner& runner_;
  Workload workload_;
  std::mt19937 generator_;
};

}  // namespace gpud::core::server
