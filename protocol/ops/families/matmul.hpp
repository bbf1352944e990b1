#pragma once

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// a times b. Batch axes broadcast, and a vector is a row on the left and a column on the right.
struct Matmul : FamilyDefaults {
  template <class Shape>
  static Shape product_shape(const Shape& a, const Shape& b) {
    const auto refuse = [&](const std::string& why) {
      fail(ErrorKind::invalid, "cannot multiply shapes ", a, " and ", b, ": ", why);
    };
    if (a.empty() || b.empty()) refuse("each needs at least one dimension");
    const auto b_rows = b[b.size() - std::min<size_t>(b.size(), 2)];
    if (a.back() != b_rows)
      refuse(text("the inner extents ", a.back(), " and ", b_rows, " differ"));
    const auto batch = broadcast_shapes(a.without_last(2), b.without_last(2));
    if (!batch) refuse("the batch dimensions do not broadcast");
    Shape shape = batch.value_or(Shape{});
    if (a.size() > 1) shape.push_back(a[a.size() - 2]);
    if (b.size() > 1) shape.push_back(b.back());
    return shape;
  }

  template <class Input>
  static auto shape(const Given<Input>& call) {
    return product_shape(call.shape(0), call.shape(1));
  }
};

}  // namespace gpud::core::families
