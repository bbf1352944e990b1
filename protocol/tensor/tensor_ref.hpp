#pragma once

#include <optional>

#include "protocol/tensor/number.hpp"
#include "protocol/tensor/view.hpp"

namespace gpud::core {

using BufferId = uint64_t;

/// A tensor as commands name it: a view of a buffer, or a scalar.
struct TensorRef {
  BufferId buffer = 0;
  View view;
  std::optional<Number> scalar;

  static TensorRef of(const Number& number) {
    return {0, {default_dtype(category_of(number)), 0, {}, {}}, number};
  }
};

}  // namespace gpud::core
