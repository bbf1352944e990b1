#pragma once

#include <string>
#include <unordered_map>

#include "tensors.hpp"

namespace gpud::ggml {

/// Finds out whether a node can be translated for the device, by recording it and dropping the
/// recording. That sends nothing. ggml asks about each node of each graph, so answers are kept.
class DryRuns final : private Locator {
 public:
  explicit DryRuns(Session session);

  bool pass(const ggml_tensor* node);

 private:
  bool try_translating(const ggml_tensor* node);

  Tensor view(const ggml_tensor* tensor, const Placement& placement) override;
  Tensor table(const std::vector<float>& values) override;
  void write(const Tensor& target, const char* op, const std::vector<Tensor>& inputs,
             const std::vector<Attribute>& attributes) override;

  Session session_;
  Tensor stand_in_;  // large enough for an element of any dtype, which every view repeats
  std::unordered_map<std::string, bool> verdicts_;
  std::string description_;  // kept for its capacity
};

}  // namespace gpud::ggml
