#pragma once

#include <map>

#include "reference/call.hpp"
#include "workloads.hpp"

namespace gpuctl {

struct Accuracy {
  double error = 0;        // the largest, over the largest magnitude that the reference gives
  std::string difference;  // the first that rounding does not explain, or ""
};

/// Throws if the reference would take too long over even one of its results.
void require_checkable(const Job& job);

/// Makes the inputs of jobs on one device. They repeat a short random pattern, so that inputs of
/// any size cost the link nothing, and the host knows each element.
class Inputs {
 public:
  explicit Inputs(gpud::Session session) : session_(std::move(session)) {}

  std::vector<gpud::Tensor> make(const Job& job);

  /// Runs the job on what make() gave, and compares a sample of its result with the reference.
  Accuracy check(const Job& job, const std::vector<gpud::Tensor>& tensors);

 private:
  struct Pattern {
    gpud::reference::Array values;
    gpud::Tensor tensor;
  };

  const Pattern& pattern_of(gpud::DType dtype);
  gpud::reference::Call sampled_call(const Job& job);

  gpud::Session session_;
  std::map<gpud::DType, Pattern> patterns_;
};

}  // namespace gpuctl
