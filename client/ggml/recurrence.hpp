#pragma once

// What the layers that carry a state from token to token have in common.

#include "nodes.hpp"

namespace gpud::ggml {

/// The transpose of each matrix, of five axes in all.
inline Tensor turned(const Tensor& x) {
  return x.permute({0, 1, 2, 4, 3});
}

/// x moved on by `steps` along an axis of that length, which counts from the end. `filler` comes
/// first.
Tensor delayed(const Tensor& x, int64_t axis, int64_t length, int64_t steps, float filler);

/// Advances the state over the tokens from the first to before the second, and gives their outputs.
/// Their axis 1 is the tokens.
using Advance = std::function<Tensor(int64_t, int64_t, Tensor& state)>;

struct Recurrence {
  int64_t tokens;

  /// How many tokens one call should take, when so many are left.
  std::function<int64_t(int64_t)> stride;

  /// The result has the outputs, and then a slot for the state after each of the last few tokens.
  int64_t slots = 1;
  bool has_latest_first = true;

  /// Stores the node's result. Slots for tokens before the first are left as they are.
  void run(const NodeReader& node, Tensor state, const Advance& advance) const;
};

}  // namespace gpud::ggml
