#pragma once

// What an op takes and gives. The client applies these rules to infer results, and the daemon again
// to check.

#include "protocol/ops/device_info.hpp"
#include "protocol/ops/shape_rules.hpp"

namespace gpud::core {

struct Signature {
  DType operand_dtype;  // what the inputs are converted to
  DType result_dtype;
  Dims result_shape;
};

/// Throws unless `device` can apply `op` to these inputs, which have passed check_view.
Signature infer(Op op, const Inputs& inputs, const Attributes& attributes,
                const DeviceInfo& device);

/// Throws unless the result can be written to `output`. Element-wise results broadcast to it.
void check_output(Op op, const Signature& signature, const View& output);

}  // namespace gpud::core
