#include "attention_finder.hpp"

#include <cmath>

namespace gpud::onnx {
namespace {

constexpr size_t highest_rank = 6;

/// Whether they are batches of matrices, as many of one as of the other.
bool are_heads(const Value& a, const Value& b) {
  return is_float(a.dtype()) && a.rank() > 2 && a.rank() <= highest_rank && a.rank() == b.rank() &&
         a.count() > 0 && b.count() > 0 && a.extent(-1) == b.extent(-2) &&
         std::equal(a.shape().begin(), a.shape().end() - 2, b.shape().begin());
}

}  // namespace

const AttentionFinder::Scores* AttentionFinder::scores_in(const Call& call, size_t input) const {
  const auto found = call.has(input) ? scores_.find(call.node().inputs[input]) : scores_.end();
  return found != scores_.end() ? &found->second : nullptr;
}

std::optional<AttentionFinder::Scores> AttentionFinder::scores_after(const Call& call) const {
  const std::string& op = call.node().op;
  if (op == "MatMul" && are_heads(call[0], call[1])) {
    Shape shape = call[0].shape();
    shape.back() = call[1].extent(-1);
    return Scores{call[0], call[1], shape};
  }
  const size_t own = op != "Div" && scores_in(call, 0) == nullptr ? 1 : 0;
  const Scores* earlier = scores_in(call, own);
  if (earlier == nullptr || earlier->are_weights) return std::nullopt;
  Scores scores = *earlier;
  const size_t rank = scores.shape.size();
  if (op == "Softmax") {
    const int64_t axis = call.integer("axis", call.version() >= 13 ? -1 : 1);
    scores.are_weights = resolve_axis(axis, rank) == rank - 1;
    return scores.are_weights ? std::optional(scores) : std::nullopt;
  }
  if ((op != "Add" && op != "Mul" && op != "Div") || scores.mask) return std::nullopt;
  const Value& other = call[1 - own];
  if (broadcast_of(other.shape(), scores.shape) != scores.shape) return std::nullopt;
  if (op == "Add") {
    scores.mask = other;
    return other.rank() > 0 ? std::optional(scores) : std::nullopt;
  }
  if (!other.is_fixed() || other.count() != 1) return std::nullopt;
  const double factor = other.known()->values<double>()[0];
  scores.scale *= op == "Mul" ? factor : 1 / factor;
  return std::isnormal(scores.scale) && scores.scale > 0 ? std::optional(scores) : std::nullopt;
}

std::optional<Value> AttentionFinder::follow(const Call& call) {
  const Node& node = call.node();
  if (!node.has_output(0)) return std::nullopt;
  scores_.erase(node.outputs[0]);  // from a loop's last round
  const Scores* scores = node.op == "MatMul" ? scores_in(call, 0) : nullptr;
  if (scores == nullptr || !scores->are_weights || !are_heads(call[0], call[1])) {
    if (std::optional<Scores> next = scores_after(call))
      scores_.emplace(node.outputs[0], std::move(*next));
    return std::nullopt;
  }
  Values inputs{scores->query, scores->key.turned(), call[1]};
  if (scores->mask) inputs.push_back(*scores->mask);
  const Value result = compute("scaled_dot_product_attention", inputs, {{"scale", scores->scale}});
  // gpud gives zeros for a row that is all masked by -inf, and a softmax gives NaN.
  return scores->mask ? result + reduce("max", *scores->mask, {-1}) * 0 : result;
}

}  // namespace gpud::onnx
