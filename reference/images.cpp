#include "reference/images.hpp"

#include <algorithm>
#include <cmath>

namespace gpud::reference {
namespace {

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
        after_(padding_),
        dilation_(per_side(call.list("dilation", {1}), size.size())),
        rounds_up_(call.integer("ceil_mode") != 0) {
    for (size_t side = 0; side < size.size() && call.integer("same") != 0; ++side) {
      const int64_t length = input_[first_ + side];
      const int64_t count = (length + stride_[side] - 1) / stride_[side];
      const int64_t lacking =
          std::max<int64_t>((count - 1) * stride_[side] + reach(side) - length, 0);
      padding_[side] = lacking / 2;
      after_[side] = lacking - lacking / 2;
    }
  }

  Shape output_shape() const {
    Shape shape = input_;
    for (size_t side = 0; side < size_.size(); ++side) {
      const int64_t end = padding_[side] + input_[first_ + side];
      const auto is_window = [&](int64_t start) {
        const int64_t excess = start + reach(side) - end - after_[side];
        return excess <= 0 || (rounds_up_ && excess < stride_[side] && start < end);
      };
      int64_t& count = shape[first_ + side] = 0;
      while (is_window(count * stride_[side])) ++count;
    }
    return shape;
  }

  void for_each_tap(const Shape& output_index, const Visit& visit) const {
    Shape index = output_index;
    for_each_index(size_, [&](const Shape& tap) {
      bool is_inside = true;
      bool is_past_padding = false;
      for (size_t side = 0; side < tap.size(); ++side) {
        const size_t axis = first_ + side;
        index[axis] =
            output_index[axis] * stride_[side] + tap[side] * dilation_[side] - padding_[side];
        is_inside = is_inside && index[axis] >= 0 && index[axis] < input_[axis];
        is_past_padding = is_past_padding || index[axis] >= input_[axis] + after_[side];
      }
      if (!is_past_padding) visit(tap, is_inside ? &index : nullptr);
    });
  }

 private:
  int64_t reach(size_t side) const { return (size_[side] - 1) * dilation_[side] + 1; }

  Shape input_;
  size_t first_;
  Shape size_, stride_, padding_, after_, dilation_;
  bool rounds_up_;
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
      if (source || call.integer("count_include_pad", 1) != 0)
        line.push_back(source ? element(call.inputs[0], *source) : border);
    });
    return fold(line);
  });
}

Expected max_pool(const Call& call, size_t sides) {
  return pool(call, sides, call.inputs[0].dtype, -INFINITY, largest_of);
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

using Curve = Real (*)(Real distance, bool antialiases);

/// The share of each of `from` pixels in pixel `at` of `to`.
Line shares_of(const Call& call, Curve curve, int64_t at, int64_t from, int64_t to) {
  const bool aligns_corners = call.integer("align_corners") != 0;
  const bool antialiases = call.integer("antialias") != 0;
  const Real scale = !aligns_corners ? static_cast<Real>(from) / to
                     : to > 1        ? static_cast<Real>(from - 1) / (to - 1)
                                     : 0;
  const Real centre = aligns_corners && !antialiases ? at * scale : (at + 0.5L) * scale - 0.5L;
  const Real width = antialiases ? std::max(scale, 1.0L) : 1;
  const int64_t beyond = antialiases ? 0 : 3;
  Line shares(from);
  Real total = 0;
  for (int64_t place = -beyond; place < from + beyond; ++place) {
    const Real share = curve(std::abs(place - centre) / width, antialiases);
    shares[std::clamp<int64_t>(place, 0, from - 1)] += share;
    total += share;
  }
  for (Real& share : shares) share /= total;
  return shares;
}

Expected interpolated(const Call& call, Curve curve) {
  const Array& x = call.inputs[0];
  const DType dtype = as_float(x.dtype);
  const Shape shape = resized_shape(call);
  const size_t first = shape.size() - 2;
  return tabulate(dtype, shape, [&](Shape index) {
    const Line down = shares_of(call, curve, index[first], x.shape[first], shape[first]);
    const Line along = shares_of(call, curve, index.back(), x.shape.back(), shape.back());
    Estimate sum;
    Real terms = 0;
    for (index[first] = 0; index[first] < x.shape[first]; ++index[first]) {
      for (index.back() = 0; down[index[first]] != 0 && index.back() < x.shape.back();
           ++index.back()) {
        const Real share = down[index[first]] * along[index.back()];
        if (share == 0) continue;
        sum.value += share * element(x, index);
        sum.slack += working_roundoff(dtype) * std::abs(element(x, index));
        ++terms;
      }
    }
    sum.slack *= 8 + std::sqrt(terms);
    return sum;
  });
}

}  // namespace

Shape per_side(const Shape& values, size_t sides) {
  return values.size() == sides ? values : Shape(sides, values.at(0));
}

Real tent(Real distance, bool /*antialiases*/) {
  return std::max(1 - distance, 0.0L);
}

Real cubic(Real d, bool antialiases) {
  const Real a = antialiases ? -0.5L : -0.75L;
  if (d >= 2) return 0;
  return d < 1 ? (a + 2) * d * d * d - (a + 3) * d * d + 1
               : a * (d * d * d - 5 * d * d + 8 * d - 4);
}

Estimate largest_of(const Line& line) {
  const bool has_nan = std::ranges::any_of(line, [](Real value) { return std::isnan(value); });
  return {has_nan ? NAN : std::ranges::max(line)};
}

References image_references() {
  return {
      {"conv1d", convolution},
      {"conv2d", convolution},
      {"conv3d", convolution},
      {"max_pool1d", [](const Call& call) { return max_pool(call, 1); }},
      {"max_pool2d", [](const Call& call) { return max_pool(call, 2); }},
      {"avg_pool1d", [](const Call& call) { return average_pool(call, 1); }},
      {"avg_pool2d", [](const Call& call) { return average_pool(call, 2); }},
      {"upsample_nearest2d", nearest},
      {"upsample_bilinear2d", [](const Call& call) { return interpolated(call, tent); }},
      {"upsample_bicubic2d", [](const Call& call) { return interpolated(call, cubic); }},
  };
}

}  // namespace gpud::reference
