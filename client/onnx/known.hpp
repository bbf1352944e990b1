#pragma once

// Small tensors that the client computes with itself, such as shapes.

#include <gpud/tensor.hpp>

#include <optional>
#include <string>

namespace gpud::onnx {

/// Larger results are left to the device.
constexpr int64_t most_known = 64;

int64_t count_of(const Shape& shape);
bool is_float(DType dtype);

/// Nothing if they do not broadcast.
std::optional<Shape> broadcast_of(const Shape& a, const Shape& b);

/// Row-major, in elements.
Shape strides_of(const Shape& shape);

/// A row-major tensor on the host.
struct Known {
  template <class T>
  static Known of(DType dtype, Shape shape, const std::vector<T>& values) {
    Known known{dtype, std::move(shape), std::vector<char>(values.size() * size_of(dtype))};
    convert(detail::dtype_of(values.data()), values.data(), dtype, known.bytes.data(),
            values.size());
    return known;
  }

  template <class T>
  std::vector<T> values() const {
    std::vector<T> all(bytes.size() / size_of(dtype));
    convert(dtype, bytes.data(), detail::dtype_of(all.data()), all.data(), all.size());
    return all;
  }

  Known as(DType other) const;

  /// The elements of a view.
  Known strided(int64_t first, const Shape& extents, const Shape& strides) const;
  Known broadcast(const Shape& extents) const;

  DType dtype;
  Shape shape;
  std::vector<char> bytes;
};

// Each of these gives what gpud's op of that name would, or else nothing, and then the device must.

std::optional<Known> apply_on_host(const std::string& op, const std::vector<const Known*>& inputs);

/// Of all its elements, as a scalar.
std::optional<Known> reduce_on_host(const std::string& op, const Known& x);

/// Along the first axis.
std::optional<Known> concat_on_host(const std::vector<const Known*>& parts);
std::optional<Known> take_on_host(const Known& x, const Known& indices);

}  // namespace gpud::onnx
