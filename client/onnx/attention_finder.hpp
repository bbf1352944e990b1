#pragma once

#include "translation.hpp"

namespace gpud::onnx {

/// Exporters spell attention out as a product, a scale, a mask, a softmax and another product. This
/// finds those, so that one kernel does them. The daemon drops the scores if nothing else reads
/// them.
class AttentionFinder {
 public:
  /// For each node in turn. Gives the result of one that ends an attention.
  std::optional<Value> follow(const Call& call);

 private:
  struct Scores {
    Value query, key;
    Shape shape;
    double scale = 1;
    std::optional<Value> mask;
    bool are_weights = false;  // they have been through the softmax
  };

  std::optional<Scores> scores_after(const Call& call) const;
  const Scores* scores_in(const Call& call, size_t input) const;

  std::map<ValueId, Scores> scores_;
};

}  // namespace gpud::onnx
