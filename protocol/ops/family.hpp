#pragma once

// What the descriptors in families/ are written with. The client applies their rules to infer a
// result, and the daemon applies them again to check.

#include <vector>

#include "protocol/ops/attributes.hpp"
#include "protocol/ops/ops.hpp"
#include "protocol/tensor/tensor_ref.hpp"
#include "protocol/tensor/view_transforms.hpp"

namespace gpud::core {

using Inputs = std::vector<TensorRef>;

/// What an input is to its op.
enum class InputRole : uint8_t {
  value,      // decides the type, and is converted to it
  converted,  // is converted to the type that the others decide
  condition,
  index,
  blocks,           // quantized, and decoded
  value_or_blocks,  // a value, which counts as f32 if it is quantized
};

enum class InputForm : uint8_t { tensor, scalar, either };

/// A call as its family's rules see it. The numbers and forms of its inputs suit the op.
template <class Input>
struct Given {
  using Shape = decltype(Input::view.shape);
  using Extent = typename Shape::value_type;

  const Shape& shape(size_t input) const { return inputs[input].view.shape; }
  DType dtype(size_t input) const { return inputs[input].view.dtype; }
  bool has(size_t input) const { return input < inputs.size(); }

  Op op;
  const std::vector<Input>& inputs;
  const Attributes& attributes;
};

/// A family's descriptor derives from this, and hides what is otherwise for its ops. It adds
///
///   template <class Input> static auto shape(const Given<Input>& call);
///
/// which gives the result's shape, and throws for shapes or attributes that do not suit the op.
/// Every check of a number belongs there, since a cached plan asks again only what that asked.
struct FamilyDefaults {
  static InputRole role(Op /*op*/, size_t /*input*/) { return InputRole::value; }
  static InputForm form(size_t /*input*/) { return InputForm::tensor; }

  /// Whether it takes quantized values, and moves their blocks as they are.
  static bool moves_blocks(Op /*op*/) { return false; }

  /// Throws for dtypes that the op's TypeRule allows and the op does not.
  static void check_dtypes(const Given<TensorRef>& /*call*/) {}
};

/// Positions along an axis are computed in i32 on every device.
constexpr int64_t max_counted_extent = int64_t{1} << 30;

/// The daemon works out a table with an entry for each position of a resized side or turned pair.
constexpr int64_t max_table_length = int64_t{1} << 20;

template <class Int>
void require_countable(Int extent) {
  if (extent > max_counted_extent) {
    fail(ErrorKind::invalid, "counts or indexes at most ", max_counted_extent,
         " elements along an axis, not ", extent);
  }
}

template <class Shape>
void require_broadcast(const char* name, const Shape& shape, const Shape& target) {
  if (broadcast_shapes(shape, target) != target) {
    fail(ErrorKind::invalid, "the shape of ", name, ", ", shape, ", does not broadcast to ",
         target);
  }
}

/// Tasks give a block's contents an axis.
inline void require_spare_axis(size_t rank) {
  if (rank < max_rank) return;
  fail(ErrorKind::invalid, "takes at most ", max_rank - 1, " dimensions with quantized tensors");
}

}  // namespace gpud::core
