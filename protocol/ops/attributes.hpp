#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "protocol/tensor/view.hpp"

namespace gpud::core {

/// docs/operations.md says what each means to each op.
enum class AttributeKey : uint16_t {
#define GPUD_ATTRIBUTE(name, ...) name,
#include "protocol/ops/attributes.def"
};

/// A flag is one integer, which is true unless it is 0.
enum class AttributeForm : uint8_t { integers, real, flag };

struct AttributeInfo {
  std::string_view name;
  AttributeForm form;
};

size_t attribute_count();

/// These throw for what is no attribute.
const AttributeInfo& info(AttributeKey key);
AttributeKey attribute_from_name(std::string_view name);

struct Attribute {
  AttributeKey key;
  Dims values;
  double real = 0;  // if there are no values
};

inline Attribute dtype_attribute(DType dtype) {
  return {AttributeKey::dtype, {static_cast<int64_t>(dtype)}};
}

/// Bit n stands for axis n.
struct AxisSet {
  uint64_t bits = 0;

  static AxisSet only(size_t axis) { return {uint64_t{1} << axis}; }
  static AxisSet all(size_t rank) { return {only(rank).bits - 1}; }
  bool contains(size_t axis) const { return (bits >> axis & 1U) != 0; }

  /// `shape` with 1 for each of these axes.
  template <class Int>
  BasicDims<Int> collapse(BasicDims<Int> shape) const {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (contains(axis)) shape[axis] = 1;
    }
    return shape;
  }

  /// The product of these axes' extents.
  template <class Int>
  Int volume(const BasicDims<Int>& shape) const {
    return element_count(AxisSet{~bits}.collapse(shape));
  }
};

/// The arguments of an op that are not tensors. The accessors throw for a malformed value.
struct Attributes {
  std::vector<Attribute> items;

  /// Throws for a key that is unknown, repeated or not among the words of `accepted`.
  void check_keys(std::string_view accepted) const;

  bool has(AttributeKey key) const { return find(key) != nullptr; }

  // Without a fallback, the attribute is required.
  Dims list(AttributeKey key, const std::optional<Dims>& fallback = std::nullopt) const;
  int64_t integer(AttributeKey key, std::optional<int64_t> fallback = std::nullopt) const;
  double real(AttributeKey key, double fallback) const;
  bool flag(AttributeKey key, bool fallback = false) const;

  std::optional<DType> dtype() const;
  size_t axis(size_t rank, int64_t fallback) const;

  /// Optional only for a vector.
  size_t sole_axis(size_t rank) const;

  /// These differ in their defaults: every axis, and the last.
  AxisSet reduced_axes(size_t rank) const;
  AxisSet normalised_axes(size_t rank) const;

 private:
  const Attribute* find(AttributeKey key) const;
};

}  // namespace gpud::core
