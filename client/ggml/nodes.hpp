#pragma once

// What each of ggml's ops is in gpud's. All of these throw Unsupported for a case that they lack.

#include <cstring>

#include "tensors.hpp"

namespace gpud::ggml {

void translate_node(Tensors& tensors, const ggml_tensor* node);

/// What the translations work from.
struct Node {
  Tensors& tensors;
  const ggml_tensor* self;

  const ggml_tensor* source(size_t which) const { return self->src[which]; }
  Value input(size_t which) const { return tensors.load(source(which)); }

  /// A float input, widened as ggml's kernels do.
  Value single(size_t which) const {
    const ggml_type type = source(which)->type;
    require(type == GGML_TYPE_F32 || type == GGML_TYPE_F16 || type == GGML_TYPE_BF16,
            ggml_type_name(type));
    return input(which).as(DType::f32);
  }

  int32_t integer(size_t parameter) const { return self->op_params[parameter]; }
  float real(size_t parameter) const {
    float value = 0;
    std::memcpy(&value, &self->op_params[parameter], sizeof value);
    return value;
  }
};

// arithmetic.cpp

/// `op` of a and b, where b is tiled to a's shape.
Value with_tiled(const char* op, const Value& a, const Shape& a_shape, const Value& b,
                 const Shape& b_shape);
Value unary(const Node& node);
Value gated(const Node& node);

// layers.cpp
Value product(const Node& node);
Value softmax(const Node& node);
Value attention(const Node& node);
Value rotation(const Node& node);

// movement.cpp
void copy(const Node& node);
void set_rows(const Node& node);
Value get_rows(const Node& node);
Value windows(const Node& node);

}  // namespace gpud::ggml
