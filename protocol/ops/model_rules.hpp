#pragma once

// The shapes of the layers of neural networks. Each function throws for what does not suit its op.

#include "protocol/ops/shape_rules.hpp"

namespace gpud::core {

/// Where a convolution's or pool's windows lie. Each list has a value for each spatial axis.
struct Windows {
  Dims size, stride, padding, dilation;
  Dims count;
};

Windows convolution_windows(Op op, const Dims& x, const Dims& weight, const Attributes& attributes);
Windows pool_windows(Op op, const Dims& x, const Attributes& attributes);

Dims normalised_shape(const Inputs& inputs, const Attributes& attributes);
Dims rotary_shape(const Inputs& inputs, const Attributes& attributes);
Dims attention_shape(const Inputs& inputs, const Attributes& attributes);
Dims convolution_shape(Op op, const Inputs& inputs, const Attributes& attributes);
Dims pool_shape(Op op, const Dims& x, const Attributes& attributes);
Dims resize_shape(const Dims& x, const Attributes& attributes);

}  // namespace gpud::core
