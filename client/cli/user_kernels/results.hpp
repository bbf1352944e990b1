#pragma once

#include "user_kernels/staged_kernel.hpp"

namespace gpuctl::kernels {

/// What one run left in the tensors that it may write.
class Results {
 public:
  /// Waits for the run.
  explicit Results(const StagedKernel& staged);

  /// The first element that is not as the model's, for people, or "". Integers must be equal. A
  /// float may be off by `tolerance` times the sum of its magnitude and its tensor's mean one;
  /// without a tolerance, its dtype gives one. A tensor that only one of them writes is passed
  /// over.
  std::string difference_from(const Results& model, std::optional<double> tolerance) const;

  /// Whether each is all zeros, as when no thread reaches it.
  bool is_blank() const;

 private:
  struct Result {
    size_t argument;
    gpud::DType dtype;
    std::vector<char> bytes;

    size_t count() const { return bytes.size() / gpud::size_of(dtype); }
    std::vector<double> values_from(size_t first) const;
    double mean_magnitude() const;
    std::string difference_from(const Result& model, std::optional<double> tolerance) const;
  };

  std::vector<Result> results_;
};

}  // namespace gpuctl::kernels
