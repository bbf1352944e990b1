#pragma once

// The shape of each family's result. model_rules.hpp has the layers of neural networks.

#include <vector>

#include "protocol/ops/attributes.hpp"
#include "protocol/ops/ops.hpp"
#include "protocol/tensor/tensor_ref.hpp"

namespace gpud::core {

using Inputs = std::vector<TensorRef>;

/// Positions along an axis are computed in i32 on every device.
constexpr int64_t max_counted_extent = int64_t{1} << 30;
void require_countable(int64_t extent);

/// Throws if the inputs or attributes do not suit the op. Their numbers and kinds do.
Dims result_shape(const OpInfo& op, const Inputs& inputs, const Attributes& attributes);

/// One width of `before` or `after` for each axis.
Dims pad_widths(const Attributes& attributes, AttributeKey side, size_t rank);

/// Throws unless `dtype` holds each of an arange's `count` values.
void check_range_fits(const Inputs& inputs, int64_t count, DType dtype);

}  // namespace gpud::core
