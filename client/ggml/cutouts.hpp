#pragma once

#include <optional>

#include "tensors.hpp"

namespace gpud::ggml {

/// A VIEW that can be made of its source's values: those reshaped to `grid`, and then sliced from
/// `start` on. The axes are in gpud's order.
struct Cutout {
  /// Nothing if the view depends on how its source lies in memory.
  static std::optional<Cutout> of(const ggml_tensor* view);

  Shape grid, start;
};

}  // namespace gpud::ggml
