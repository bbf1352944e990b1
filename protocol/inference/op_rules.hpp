#pragma once

// What an op takes and gives: its row of ops.def, with its family's descriptor.

#include "protocol/ops/device_info.hpp"
#include "protocol/ops/family.hpp"

namespace gpud::core {

InputRole role_of(const OpInfo& op, size_t input);

struct Signature {
  DType operand_dtype;  // what the inputs are converted to
  DType result_dtype;
  Dims result_shape;
};

/// Throws unless `device` can apply `op` to these inputs, which have passed check_view.
Signature infer(Op op, const Inputs& inputs, const Attributes& attributes,
                const DeviceInfo& device);

/// Throws unless such a result can be written to `output`. Element-wise results broadcast to it.
template <class Int>
void check_output(Op op, DType dtype, const BasicDims<Int>& shape, const BasicView<Int>& output) {
  const bool shape_fits = info(op).family == Family::elementwise
                              ? broadcast_shapes(shape, output.shape) == output.shape
                              : shape == output.shape;
  if (!shape_fits || dtype != output.dtype) {
    fail(ErrorKind::invalid, "the result is ", dtype, shape, " but the output is ", output.dtype,
         output.shape);
  }
  if (may_overlap_itself(output)) {
    fail(ErrorKind::invalid, "the output overlaps itself: shape ", output.shape, ", strides ",
         output.strides);
  }
}

inline void check_output(Op op, const Signature& signature, const View& output) {
  check_output(op, signature.result_dtype, signature.result_shape, output);
}

}  // namespace gpud::core
