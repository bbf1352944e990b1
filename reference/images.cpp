#include <algorithm>
#include <cmath>

#include "reference/table.hpp"

namespace gpud::reference {
namespace {

/// One value stands for every spatial axis.
Shape per_side(const Shape& values, size_t sides) {
  return values.size() == sides ? values : Shape(sides, values.at(0));
}

/// A window that slides over the last axes of the first input.
class Window {
 public:
  /// `tap` is the index within the window, and `index` is the input's, or null in the padding.
  using Visit = std::function<void(const Shape& tap, const Shape* index)>;

  Window(const Call& call, const Shape& size, const Shape& usual_stride)
      : input_(call.inputs[0].shape),
        first_(input_.size() - size.size()),
        size_(size),
        stride_(per_side(call.list("stride", usual_stride), size.size())),
        padding_(per_side(call.list("padding", {0}), size.size())),
        dilation_(per_side(call.list("dilation", {1}), size.size())) {}

  Shape output_shape() const {
    Shape shape = input_;
    for (size_t side = 0; side < size_.size(); ++side) {
      const int64_t reach = (size_[side] - 1) * dilation_[side] + 1;
      shape[first_ + side] =
          (shape[first_ + side] + 2 * padding_[side] - reach) / stride_[side] + 1;
    }
    return shape;
  }

  void for_each_tap(const Shape& output_index, const Visit& visit) const {
    Shape index = output_index;
    for_each_index(size_, [&](const Shape& tap) {
      bool is_inside = true;
      for (size_t side = 0; side < tap.size(); ++side) {
        const size_t axis = first_ + side;
        index[axis] =
            output_index[axis] * stride_[side] + tap[side] * dilation_[side] - padding_[side];
        is_inside = is_inside && index[axis] >= 0 && index[axis] < input_[axis];
      }
      visit(tap, is_inside ? &index : nullptr);
    });
  }

 private:
  Shape input_;
  size_t first_;
  Shape size_, stride_, padding_, dilation_;
};

Expected convolution(const Call& call) {
  const DType dtype = as_float(promoted(call.inputs));
  const Array x = converted(call.inputs[0], dtype);
  const Array weight = converted(call.inputs[1], dtype);
  const Shape size(weight.shape.begin() + 2, weight.shape.end());
  const Window window(call, size, {1});
  const size_t channel_axis = x.shape.size() - size.size() - 1;
  const int64_t channels = weight.shape[1];
  const int64_t outputs_in_group = weight.shape[0] / call.integer("groups", 1);
  Shape shape = window.output_shape();
  shape[channel_axis] = weight.shape[0];
  return tabulate(dtype, shape, [&](Shape index) {
    const int64_t output = index[channel_axis];
    Total total(dtype);
    if (call.inputs.size() > 2) total.add(call.inputs[2].values[output]);
    for (int64_t channel = 0; channel < channels; ++channel) {
      index[channel_axis] = output / outputs_in_group * channels + channel;
      const Real* taps = &weight.values[(output * channels + channel) * count_of(size)];
      window.for_each_tap(index, [&](const Shape& tap, const Shape* source) {
        total.add(source ? element(x, *source) : 0, taps[position(size, tap)]);
      });
    }
    return total.stored_as(dtype);
  });
}

Expected pool(const Call& call, size_t sides, DType dtype, Real border,
              const std::function<Estimate(const Line&)>& fold) {
  const Shape size = per_side(call.list("kernel_size"), sides);
  const Window window(call, size, size);
  return tabulate(dtype, window.output_shape(), [&](const Shape& index) {
    Line line;
    window.for_each_tap(index, [&](const Shape& /*tap*/, const Shape* source) {
      line.push_back(source ? element(call.inputs[0], *source) : border);
    });
    return fold(line);
  });
}

Expected max_pool(const Call& call, size_t sides) {
  return pool(call, sides, call.inputs[0].dtype, -INFINITY, [](const Line& line) {
    const bool has_nan = std::ranges::any_of(line, [](Real value) { return std::isnan(value); });
    return Estimate{has_nan ? NAN : std::ranges::max(line)};
  });
}

Expected average_pool(const Call& call, size_t sides) {
  const DType dtype = as_float(call.inputs[0].dtype);
  return pool(call, sides, dtype, 0, [&](const Line& line) { return mean_of(line, dtype); });
}

Shape resized_shape(const Call& call) {
  Shape shape = call.inputs[0].shape;
  std::ranges::copy(per_side(call.list("size"), 2), shape.end() - 2);
  return shape;
}

Expected nearest(const Call& call) {
  const Array& x = call.inputs[0];
  const Shape shape = resized_shape(call);
  return tabulate(x.dtype, shape, [&](Shape index) {
    for (size_t axis = shape.size() - 2; axis < shape.size(); ++axis) {
      index[axis] = index[axis] * x.shape[axis] / shape[axis];
    }
    return Estimate{element(x, index)};
  });
}

/// Where the centre of pixel `at` of `to` lies among `from` pixels.
Real source_coordinate(int64_t at, int64_t from, int64_t to, bool aligns_corners) {
  if (aligns_corners) return to == 1 ? 0 : static_cast<Real>(at * (from - 1)) / (to - 1);
  return std::max(static_cast<Real>((2 * at + 1) * from - to) / (2 * to), 0.0L);
}

Expected bilinear(const Call& call) {
  const Array& x = call.inputs[0];
  const DType dtype = as_float(x.dtype);
  const Shape shape = resized_shape(call);
  const bool aligns_corners = call.integer("align_corners") != 0;
  return tabulate(dtype, shape, [&](const Shape& index) {
    Estimate sum;
    for_each_index({2, 2}, [&](const Shape& corner) {
      Shape source = index;
      Real weight = 1;
      Real roundings = 8;
      for (size_t side = 0; side < 2; ++side) {
        const size_t axis = shape.size() - 2 + side;
        const Real at = source_coordinate(index[axis], x.shape[axis], shape[axis], aligns_corners);
        const Real fraction = at - std::floor(at);
        source[axis] = std::min(static_cast<int64_t>(at) + corner[side], x.shape[axis] - 1);
        weight *= corner[side] == 0 ? 1 - fraction : fraction;
        roundings += 4 * at;  // a coordinate is rounded relative to its size
      }
      sum.value += weight * element(x, source);
      sum.slack += roundings * working_roundoff(dtype) * std::abs(element(x, source));
    });
    return sum;
  });
}

}  // namespace

References image_references() {
  return {
      {"conv1d", convolution},
      {"conv2d", convolution},
      {"max_pool1d", [](const Call& call) { return max_pool(call, 1); }},
      {"max_pool2d", [](const Call& call) { return max_pool(call, 2); }},
      {"avg_pool1d", [](const Call& call) { return average_pool(call, 1); }},
      {"avg_pool2d", [](const Call& call) { return average_pool(call, 2); }},
      {"upsample_nearest2d", nearest},
      {"upsample_bilinear2d", bilinear},
  };
}

}  // namespace gpud::reference
