#include "protocol/ops/shape_rules.hpp"

#include <cmath>

#include "protocol/ops/model_rules.hpp"
#include "protocol/tensor/view_transforms.hpp"

namespace gpud::core {
namespace {

Dims with_extent(Dims shape, size_t axis, int64_t extent) {
  shape[axis] = extent;
  return shape;
}

Dims elementwise_shape(const Inputs& inputs) {
  Dims shape;
  for (const TensorRef& input : inputs) shape = broadcast_together(shape, input.view.shape);
  return shape;
}

Dims reduction_shape(const OpInfo& op, const Dims& input, const Attributes& attributes) {
  const AxisSet reduced = attributes.reduced_axes(input.size());
  const int64_t count = reduced.volume(input);
  if (count == 0 && (std::isinf(op.identity) || op.family == Family::extremum)) {
    fail(ErrorKind::invalid, "is not defined over an empty axis of shape ", input);
  }
  if (op.family == Family::extremum) require_countable(count);
  if (attributes.flag(AttributeKey::keepdims)) return reduced.collapse(input);
  Dims shape;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (!reduced.contains(axis)) shape.push_back(input[axis]);
  }
  return shape;
}

Dims scan_shape(const Dims& input, const Attributes& attributes) {
  const size_t axis = attributes.sole_axis(input.size());
  return with_extent(input, axis, input[axis] + attributes.flag(AttributeKey::include_initial));
}

Dims ranking_shape(const Dims& input, const Attributes& attributes) {
  const size_t axis = attributes.axis(input.size(), -1);
  const int64_t k = attributes.integer(AttributeKey::k);
  if (k < 0 || k > input[axis]) {
    fail(ErrorKind::invalid, "k must be from 0 to the axis's ", input[axis], ", not ", k);
  }
  require_countable(input[axis]);
  return with_extent(input, axis, k);
}

Dims matmul_shape(const Dims& a, const Dims& b) {
  const auto refuse = [&](const auto&... why) {
    fail(ErrorKind::invalid, "cannot multiply shapes ", a, " and ", b, ": ", why...);
  };
  if (a.empty() || b.empty()) refuse("each needs at least one dimension");
  const int64_t b_rows = b[b.size() - std::min<size_t>(b.size(), 2)];
  if (a.back() != b_rows) refuse("the inner extents ", a.back(), " and ", b_rows, " differ");
  const auto batch = broadcast_shapes(a.without_last(2), b.without_last(2));
  if (!batch) refuse("the batch dimensions do not broadcast");

  Dims shape = batch.value_or(Dims{});
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

Dims decoded_shape(const View& blocks) {
  if (blocks.rank() == 0) return {info(blocks.dtype).block_length};
  return with_extent(blocks.shape, blocks.rank() - 1,
                     blocks.shape.back() * info(blocks.dtype).block_length);
}

Dims quantized_matmul_shape(const Dims& x, const View& weight) {
  if (weight.rank() < 2) fail(ErrorKind::invalid, "the weight needs at least two dimensions");
  Dims factor = decoded_shape(weight);
  std::swap(factor[factor.size() - 2], factor[factor.size() - 1]);
  return matmul_shape(x, factor);
}

bool are_integers(const Inputs& scalars) {
  return std::all_of(scalars.begin(), scalars.end(), [](const TensorRef& input) {
    return category_of(*input.scalar) != Category::floating;
  });
}

/// Unsigned, so that differences cannot overflow.
uint64_t word_of(const TensorRef& scalar) {
  return bits_of(*scalar.scalar, DType::i64);
}

int64_t range_length(const Inputs& inputs) {
  const double step = real_of(*inputs[2].scalar);
  if (step == 0) fail(ErrorKind::invalid, "the step cannot be 0");
  double length = std::ceil((real_of(*inputs[1].scalar) - real_of(*inputs[0].scalar)) / step);
  if (are_integers(inputs)) {
    const uint64_t low = word_of(inputs[step > 0 ? 0 : 1]);
    const uint64_t high = word_of(inputs[step > 0 ? 1 : 0]);
    const uint64_t pace = step > 0 ? word_of(inputs[2]) : -word_of(inputs[2]);
    const bool any = static_cast<int64_t>(low) < static_cast<int64_t>(high);
    const uint64_t count = any ? (high - low - 1) / pace + 1 : 0;
    length = static_cast<double>(count);
  }
  if (!std::isfinite(length) || !std::isfinite(step)) {
    fail(ErrorKind::invalid, "start, stop and step must be finite");
  }
  const auto count = static_cast<int64_t>(std::clamp(length, 0.0, static_cast<double>(size_limit)));
  require_countable(count);
  return count;
}

Dims concat_shape(const Inputs& inputs, const Attributes& attributes) {
  const Dims& first = inputs[0].view.shape;
  const size_t axis = attributes.axis(first.size(), 0);
  Dims shape = with_extent(first, axis, 0);
  for (const TensorRef& input : inputs) {
    const Dims& next = input.view.shape;
    if (next.size() != first.size() || with_extent(next, axis, first[axis]) != first) {
      fail(ErrorKind::invalid, "cannot join shapes ", first, " and ", next, " along axis ", axis);
    }
    shape[axis] = std::min(shape[axis] + next[axis], size_limit);
  }
  return shape;
}

Dims pad_shape(Dims shape, const Attributes& attributes) {
  for (const AttributeKey side : {AttributeKey::before, AttributeKey::after}) {
    const Dims widths = pad_widths(attributes, side, shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += widths[axis];
  }
  return shape;
}

Dims take_shape(const Dims& input, const Dims& indices, const Attributes& attributes) {
  const size_t axis = attributes.sole_axis(input.size());
  require_countable(input[axis]);
  std::vector<int64_t> shape(input.begin(), input.end());
  shape.insert(shape.erase(shape.begin() + axis), indices.begin(), indices.end());
  return Dims::from(shape.data(), shape.size());
}

Dims take_along_axis_shape(const Dims& input, const Dims& indices, const Attributes& attributes) {
  const size_t axis = attributes.axis(input.size(), -1);
  require_countable(input[axis]);
  const auto shape = broadcast_shapes(with_extent(input, axis, 1), indices);
  if (!shape || input.size() != indices.size()) {
    fail(ErrorKind::invalid, "indices of shape ", indices, " do not match shape ", input,
         ": the ranks must be equal, and the other axes broadcast");
  }
  return *shape;
}

Dims index_copy_shape(const Inputs& inputs, const Attributes& attributes) {
  const View& x = inputs[0].view;
  const Dims& indices = inputs[1].view.shape;
  const View& source = inputs[2].view;
  const size_t axis = attributes.axis(x.rank(), 0);
  if (indices.size() != 1) fail(ErrorKind::invalid, "the indices must be a vector, not ", indices);
  require_countable(std::max(x.shape[axis], indices[0]));
  const Dims wanted = with_extent(x.shape, axis, indices[0]);
  if (source.dtype != x.dtype || source.shape != wanted) {
    fail(ErrorKind::invalid, "the source must be ", x.dtype, wanted, ", not ", source.dtype,
         source.shape);
  }
  return x.shape;
}

}  // namespace

void require_countable(int64_t extent) {
  if (extent > max_counted_extent) {
    fail(ErrorKind::invalid, "counts or indexes at most ", max_counted_extent,
         " elements along an axis, not ", extent);
  }
}

Dims result_shape(const OpInfo& op, const Inputs& inputs, const Attributes& attributes) {
  const View& first = inputs[0].view;
  switch (op.family) {
    case Family::elementwise:
      return elementwise_shape(inputs);
    case Family::reduction:
    case Family::moment:
    case Family::extremum:
      return reduction_shape(op, first.shape, attributes);
    case Family::scan:
      return scan_shape(first.shape, attributes);
    case Family::ranking:
      return ranking_shape(first.shape, attributes);
    case Family::matmul:
      return matmul_shape(first.shape, inputs[1].view.shape);
    case Family::full:
      return broadcast_to(first, attributes.list(AttributeKey::shape)).shape;
    case Family::arange:
      return {range_length(inputs)};
    case Family::concat:
      return concat_shape(inputs, attributes);
    case Family::pad:
      return pad_shape(first.shape, attributes);
    case Family::take:
      return take_shape(first.shape, inputs[1].view.shape, attributes);
    case Family::take_along_axis:
      return take_along_axis_shape(first.shape, inputs[1].view.shape, attributes);
    case Family::index_copy:
      return index_copy_shape(inputs, attributes);
    case Family::softmax:
    case Family::norm:
      return normalised_shape(inputs, attributes);
    case Family::rotary:
      return rotary_shape(inputs, attributes);
    case Family::attention:
      return attention_shape(inputs, attributes);
    case Family::convolution:
      return convolution_shape(op.op, inputs, attributes);
    case Family::pool:
      return pool_shape(op.op, first.shape, attributes);
    case Family::resize:
      return resize_shape(first.shape, attributes);
    case Family::dequantize:
      return decoded_shape(first);
    case Family::quantized_matmul:
      return quantized_matmul_shape(first.shape, inputs[1].view);
  }
  fail(ErrorKind::internal, "an op family has no shape rule");
}

Dims pad_widths(const Attributes& attributes, AttributeKey side, size_t rank) {
  Dims widths = attributes.list(side, Dims{});
  const auto is_wild = [](int64_t width) { return width < 0 || width >= size_limit; };
  if (widths.size() > rank || std::any_of(widths.begin(), widths.end(), is_wild)) {
    fail(ErrorKind::invalid, "'", info(side).name, "' takes at most ", rank,
         " widths, none negative or past the size limit, not ", widths);
  }
  while (widths.size() < rank) widths.insert(0, 0);
  return widths;
}

void check_range_fits(const Inputs& inputs, int64_t count, DType dtype) {
  if (info(dtype).category != Category::integer) return;
  if (!are_integers(inputs)) fail(ErrorKind::invalid, "needs integer scalars for ", dtype);
  if (count == 0) return;
  require_fit(*inputs[0].scalar, dtype);
  require_fit(static_cast<int64_t>(word_of(inputs[0]) + (count - 1) * word_of(inputs[2])), dtype);
}

}  // namespace gpud::core
