// Activations with parameters, and layers for images and sound.

#include <algorithm>
#include <numbers>

#include "reference/images.hpp"

namespace gpud::reference {
namespace {

Real of_channel(const Call& call, size_t input, const Shape& index, Real fallback = 0) {
  return input < call.inputs.size() ? element(call.inputs[input], {index[1]}) : fallback;
}

/// x where it is positive, and elsewhere what `below` gives.
template <class Below>
References::mapped_type rectified(Below below) {
  return [below](const Call& call) {
    const Array& x = call.inputs[0];
    const DType dtype = as_float(x.dtype);
    return tabulate(dtype, x.shape, [&](const Shape& index) {
      const Real given = element(x, index);
      const Real value = given > 0 ? given : below(call, given, index);
      return roughly(value, value, dtype);
    });
  };
}

/// The inputs from `first` on are a weight and a bias for each channel, if they are there.
Expected scaled_by_channel(const Call& call, const Expected& plain, size_t first) {
  const Shape& shape = call.inputs[0].shape;
  return tabulate(plain.array.dtype, shape, [&](const Shape& index) {
    const size_t at = position(shape, index);
    const Real weight = of_channel(call, first, index, 1);
    const Real bias = of_channel(call, first + 1, index);
    Estimate result = roughly(plain.array.values[at] * weight + bias, bias, plain.array.dtype);
    result.slack += plain.slack[at] * std::abs(weight);
    return result;
  });
}

Expected batch_norm(const Call& call) {
  const Array& x = call.inputs[0];
  const auto normalised = [&](const Shape& index) {
    const Real value = (element(x, index) - of_channel(call, 1, index)) /
                       std::sqrt(of_channel(call, 2, index) + call.real("eps", 1e-5L));
    return roughly(value, value, x.dtype);
  };
  return scaled_by_channel(call, tabulate(as_float(x.dtype), x.shape, normalised), 3);
}

/// With no `groups`, each channel is one.
Expected group_norm(const Call& call) {
  Array rows = call.inputs[0];
  const int64_t count = rows.shape[0] * call.integer("groups", rows.shape[1]);
  rows.shape = {count, count_of(rows.shape) / count};
  return scaled_by_channel(call, result_of({"layer_norm", {rows}, call.attributes}), 1);
}

template <size_t sides, bool averages>
Expected adaptive_pool(const Call& call) {
  const Array& x = call.inputs[0];
  const DType dtype = averages ? as_float(x.dtype) : x.dtype;
  Shape shape = x.shape;
  std::ranges::copy(per_side(call.list("size"), sides), shape.end() - sides);
  return tabulate(dtype, shape, [&](const Shape& index) {
    Line window;  // the pixels that overlap the result's, when both images cover the same area
    for_each_index(x.shape, [&](const Shape& pixel) {
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        const int64_t gap = pixel[axis] * shape[axis] - index[axis] * x.shape[axis];
        if (gap <= -shape[axis] || gap >= x.shape[axis]) return;
      }
      window.push_back(element(x, pixel));
    });
    if (!averages) return largest_of(window);
    Real magnitude = 0;  // since a mean of means rounds more than one sum does
    for (const Real value : window) magnitude = std::max(magnitude, std::abs(value));
    return roughly(mean_of(window, dtype).value, magnitude, dtype);
  });
}

/// The share of each of a side's pixels in the sample at a coordinate from -1 to 1.
Line shares_at(const Call& call, Real coordinate, int64_t length) {
  const Real low = call.integer("align_corners") != 0 ? 0 : -0.5L;
  const Real high = length - 1 - low;
  const auto padded = [&, mode = call.integer("padding_mode")](Real at) {
    while (mode == 2 && high > low && (at < low || at > high))
      at = 2 * (at < low ? low : high) - at;
    return mode == 0 ? at : std::clamp<Real>(at, 0, length - 1);
  };
  const int64_t mode = call.integer("interpolation_mode");
  Real at = std::lerp(low, high, (coordinate + 1) / 2);
  if (mode != 2) at = padded(at);
  if (mode == 1) at = std::nearbyint(at);
  Line shares(length);
  for (int step = -1; step <= 2; ++step) {
    const Real place = std::floor(at) + step;
    if (const Real pixel = padded(place); pixel >= 0 && pixel < length)
      shares[std::llround(pixel)] += (mode == 2 ? cubic : tent)(std::abs(place - at), false);
  }
  return shares;
}

Expected grid_sample(const Call& call) {
  const Array& x = call.inputs[0];
  const Array& grid = call.inputs[1];
  const Shape shape{x.shape[0], x.shape[1], grid.shape[1], grid.shape[2]};
  return tabulate(as_float(x.dtype), shape, [&](const Shape& index) {
    const auto shares = [&](int64_t side) {
      return shares_at(call, element(grid, {index[0], index[2], index[3], side}),
                       x.shape[3 - side]);
    };
    const Line across = shares(0), down = shares(1);
    Real sum = 0, magnitude = 0;
    for_each_index({x.shape[2], x.shape[3]}, [&](const Shape& pixel) {
      const Real value = element(x, {index[0], index[1], pixel[0], pixel[1]});
      sum += value * down[pixel[0]] * across[pixel[1]];
      magnitude = std::max(magnitude, std::abs(value));
    });
    // A place's own rounding grows with the side.
    return roughly(sum, magnitude * std::max(x.shape[2], x.shape[3]), x.dtype);
  });
}

/// x is [signals, samples], and a window has the full size.
Expected short_time_transform(const Call& call) {
  const int64_t size = call.integer("size");
  const int64_t hop = call.integer("stride", size / 4);
  const int64_t border = call.integer("center", 1) * (size / 2);
  const Array x =
      result_of({"reflection_pad", {call.inputs[0]}, {{"before", border}, {"after", border}}})
          .array;
  const Shape shape{x.shape[0], size / 2 + 1, (x.shape[1] - size) / hop + 1, 2};
  return tabulate(as_float(x.dtype), shape, [&](const Shape& index) {
    Real sum = 0, magnitude = 0;
    for (int64_t tap = 0; tap < size; ++tap) {
      const Real term = element(x, {index[0], index[2] * hop + tap}) *
                        (call.inputs.size() > 1 ? call.inputs[1].values[tap] : 1);
      const Real angle = 2 * std::numbers::pi_v<Real> * index[1] * tap / size;
      sum += term * (index[3] == 0 ? std::cos(angle) : -std::sin(angle));
      magnitude += std::abs(term);
    }
    return roughly(sum, magnitude, x.dtype);
  });
}

}  // namespace

References layer_references() {
  return {
      {"elu", rectified([](const Call& call, Real x, const Shape& /*index*/) {
         return call.real("alpha", 1) * std::expm1(x);
       })},
      {"celu", rectified([](const Call& call, Real x, const Shape& /*index*/) {
         return call.real("alpha", 1) * std::expm1(x / call.real("alpha", 1));
       })},
      {"leaky_relu", rectified([](const Call& call, Real x, const Shape& /*index*/) {
         return call.real("negative_slope", 0.01L) * x;
       })},
      {"prelu", rectified([](const Call& call, Real x, const Shape& index) {
         return of_channel(call, 1, index) * x;
       })},
      {"batch_norm", batch_norm},
      {"group_norm", group_norm},
      {"instance_norm", group_norm},
      {"adaptive_avg_pool1d", adaptive_pool<1, true>},
      {"adaptive_avg_pool2d", adaptive_pool<2, true>},
      {"adaptive_max_pool1d", adaptive_pool<1, false>},
      {"adaptive_max_pool2d", adaptive_pool<2, false>},
      {"grid_sample", grid_sample},
      {"stft", short_time_transform},
  };
}

}  // namespace gpud::reference
