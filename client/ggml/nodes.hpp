#pragma once

// What each of ggml's ops is in gpud's, to be called during a recording. All of these throw
// Unsupported for a case that they lack.

#include <bitset>
#include <cstring>
#include <functional>

#include "tensors.hpp"

namespace gpud::ggml {

bool has_translation(std::string_view op);

/// Throws, with the op's name, if the node has no translation.
void translate_node(Tensors& tensors, const ggml_tensor* tensor);

/// The axis of the node, or of one of its sources, whose extent does not affect which ops the node
/// translates to, if there is such an axis. Nor do that tensor's strides then.
std::optional<size_t> open_axis_of(const ggml_tensor* node, const ggml_tensor* tensor);

/// What the translations work from. It notes what they read of the node, since anything else that
/// is set there may change its meaning.
class NodeReader {
 public:
  NodeReader(Tensors& all, const ggml_tensor* tensor) : tensors(all), self(tensor) {}

  const ggml_tensor* source(size_t which) const {
    read_sources_.set(which);
    return self->src[which];
  }
  Tensor input(size_t which) const { return tensors.load(source(which)); }

  Tensor indices(size_t which) const { return tensors.load_indices(source(which)); }

  /// A float input, widened as ggml's kernels do.
  Tensor single(size_t which) const {
    const Tensor value = input(which);
    const DType dtype = value.dtype();
    require(dtype == DType::f32 || dtype == DType::f16 || dtype == DType::bf16, name_of(dtype));
    return converted(value, DType::f32);
  }

  int32_t integer(size_t parameter) const {
    read_parameters_.set(parameter);
    return self->op_params[parameter];
  }
  float real(size_t parameter) const {
    const int32_t bits = integer(parameter);
    float value = 0;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }

  void require_all_read() const;

  Tensors& tensors;
  const ggml_tensor* self;

 private:
  mutable std::bitset<std::extent_v<decltype(ggml_tensor::op_params)>> read_parameters_;
  mutable std::bitset<std::extent_v<decltype(ggml_tensor::src)>> read_sources_;
};

// arithmetic.cpp

/// Two shapes with each axis split in two, so that the tile broadcasts to the whole.
struct Tiling {
  Tiling(const Shape& whole_shape, const Shape& tile_shape);

  Shape whole, tile;
};

/// `op` of a and b, where b is tiled to a's shape.
Tensor with_tiled(const char* op, const Tensor& a, const Shape& a_shape, const Tensor& b,
                  const Shape& b_shape);
Tensor scaled(const NodeReader& node);
Tensor clamped(const NodeReader& node);

using Activation = std::function<Tensor(const Tensor&)>;
Tensor gated(const NodeReader& node, const Activation& function, const Activation& of_other = {});
Tensor gated_within_limits(const NodeReader& node);
Tensor leaky_relu(const NodeReader& node);
Tensor xielu(const NodeReader& node);
Tensor rounded(const Tensor& x);
Tensor step(const Tensor& x);
Tensor quick_gelu(const Tensor& x);

// layers.cpp
bool broadcasts_batches(const ggml_tensor* from, const ggml_tensor* to);
bool asks_for_f32(const NodeReader& node, size_t parameter);
Tensor product(const NodeReader& node);
Tensor product_by_experts(const NodeReader& node);
Tensor with_experts_biases(const NodeReader& node);
Tensor normalised_groups(const NodeReader& node);
Tensor unit_rows(const NodeReader& node);

// attention.cpp
Tensor softmax(const NodeReader& node);
Tensor attention(const NodeReader& node);
Tensor relevance_of_keys(const NodeReader& node);

// state_space.cpp
Tensor short_convolution(const NodeReader& node);
void state_space_scan(const NodeReader& node);

// linear_attention.cpp
void gated_delta_net(const NodeReader& node);
void gated_linear_attention(const NodeReader& node);
void rwkv6(const NodeReader& node);
void rwkv7(const NodeReader& node);

// streams.cpp
Tensor mixing_of_streams(const NodeReader& node);
Tensor merged_streams(const NodeReader& node);
Tensor next_streams(const NodeReader& node);

// sound.cpp
Tensor signal_of_windows(const NodeReader& node);
Tensor transposed_convolution(const NodeReader& node);

// triangles.cpp

/// A square of i32, where each is its column less its row.
Tensor diagonal_numbers(const Session& session, int64_t side);

/// Of square matrices, what lies where that number compares so with 0. The rest is 0.
Tensor part_of(const Tensor& x, int64_t side, const char* comparison);
Tensor inverse_of_lower(const Tensor& lower, int64_t side);
Tensor triangle(const NodeReader& node);
Tensor diagonal_matrices(const NodeReader& node);
Tensor solved_triangle(const NodeReader& node);

// images.cpp
Tensor resized(const NodeReader& node);
Tensor pooled_rows(const NodeReader& node);
Tensor pooled_planes(const NodeReader& node);
Tensor convolved(const NodeReader& node);

// rope.cpp
Tensor rotation(const NodeReader& node);

// movement.cpp
void copy(const NodeReader& node);
void repeat(const NodeReader& node);
void join(const NodeReader& node);
void set_rows(const NodeReader& node);
void set_part(const NodeReader& node);
void add_to_part(const NodeReader& node);
Tensor get_rows(const NodeReader& node);
Tensor padded(const NodeReader& node);
Tensor rolled(const NodeReader& node);
Tensor with_mirrored_ends(const NodeReader& node);
Tensor filled(const NodeReader& node);
Tensor counted(const NodeReader& node);
Tensor windows(const NodeReader& node);

}  // namespace gpud::ggml
