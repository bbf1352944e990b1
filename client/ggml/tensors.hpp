#pragma once

// ggml's tensors as gpud's, during a recording. Its axes are reversed, and there are always four.

#include <gpud/gpud.hpp>

#include <optional>
#include <string_view>

#include "api.hpp"
#include "tensor_map.hpp"

namespace gpud::ggml {

/// Thrown for a node that has no translation.
struct Unsupported : std::runtime_error {
  explicit Unsupported(const std::string& what)
      : std::runtime_error("the plugin has no translation for " + what) {}
};

inline void require(bool holds, const char* what) {
  if (!holds) throw Unsupported(what);
}

inline std::string_view op_of(const ggml_tensor* node) {
  return api().op_name(node);
}

DType dtype_of(const ggml_tensor* tensor);

/// Of a type that the plugin does not compute with, such as i16, and so has no dtype_of().
bool is_opaque(const ggml_tensor* tensor);

inline int64_t count_of(const ggml_tensor* tensor) {
  return tensor->ne[0] * tensor->ne[1] * tensor->ne[2] * tensor->ne[3];
}

/// In values, even if they are quantized.
inline Shape shape_of(const ggml_tensor* tensor) {
  return {tensor->ne[3], tensor->ne[2], tensor->ne[1], tensor->ne[0]};
}

/// Whether the node has nothing to compute.
bool is_idle(const ggml_tensor* node);

/// The tensor whose memory this one lies in.
inline const ggml_tensor* root_of(const ggml_tensor* tensor) {
  return tensor->view_src ? tensor->view_src : tensor;
}

inline ggml_backend_buffer* buffer_of(const ggml_tensor* tensor) {
  return root_of(tensor)->buffer;
}

/// Whether it lies in a buffer that ggml made for its graphs' own tensors.
inline bool is_for_graphs(const ggml_tensor* tensor) {
  return buffer_of(tensor) && api().usage(buffer_of(tensor)) == GGML_BACKEND_BUFFER_USAGE_COMPUTE;
}

/// Where ggml takes each of our buffers to start. It only does arithmetic on such addresses.
void* base_address();

uint64_t offset_of(const ggml_tensor* tensor);

/// Converted or dequantized, unless it has that dtype.
Tensor converted(const Tensor& x, DType dtype);

/// A program's reshapes are fixed. This one leaves open the outermost extent that is not 1, which
/// usually counts tokens, so that batches of different lengths can share a program.
Tensor reshaped(const Tensor& x, Shape shape);

/// A view of one of ggml's buffers, as as_strided() takes it.
struct Placement {
  DType dtype;
  uint64_t offset;  // in bytes, from the start of one of ggml's tensors
  Shape shape, strides;
};

/// Where a translation finds ggml's tensors: on the device, or nowhere in a dry run.
class Locator {
 public:
  virtual ~Locator() = default;

  virtual Tensor view(const ggml_tensor* tensor, const Placement& placement) = 0;

  /// A constant vector.
  virtual Tensor table(const std::vector<float>& values) = 0;

  /// As apply_into(), for a target that is made of a view().
  virtual void write(const Tensor& target, const char* op, const std::vector<Tensor>& inputs,
                     const std::vector<Attribute>& attributes) = 0;
};

/// A view of all of a tensor that is in memory.
Tensor whole_view(Locator& locator, const ggml_tensor* tensor);

class Tensors {
 public:
  /// Nodes that are `transient` never reach their buffers.
  Tensors(Locator& locator, TensorMap<bool> transient, size_t node_count)
      : locator_(locator), transient_(std::move(transient)), values_(node_count) {}

  /// From now on the tensor is loaded as this argument of the program, unless it is transient.
  void take_as_argument(const ggml_tensor* tensor, const Tensor& placeholder) {
    if (!is_transient(tensor)) values_.set(tensor, placeholder);
  }

  Tensor load(const ggml_tensor* tensor);

  /// Only indices may be i64.
  Tensor load_indices(const ggml_tensor* tensor);

  /// An opaque tensor gives its elements' bytes, along a fifth axis.
  Tensor load_to_move(const ggml_tensor* tensor);

  Tensor table(const std::vector<float>& values) { return locator_.table(values); }

  /// Whether it is a transient node, or a view of one.
  bool is_transient(const ggml_tensor* tensor) const { return transient_.get(root_of(tensor)); }

  /// The node's result is to reach its buffer, even if it is transient.
  void keep_in_memory(const ggml_tensor* node) { transient_.set(node, false); }

  /// A transient node whose one use is a view of its first columns is to have only those.
  void use_only_columns(const ggml_tensor* node, int64_t count) { columns_.set(node, count); }
  int64_t used_columns(const ggml_tensor* node) const {
    return columns_.get(node).value_or(node->ne[0]);
  }

  /// Converts a value of the node's shape, which must not need quantizing. A transient node keeps
  /// the value itself, so then it must not be a view of a buffer, which later nodes may overwrite.
  void store(const ggml_tensor* node, const Tensor& value);

  void write(const Tensor& target, const char* op, const std::vector<Tensor>& inputs,
             const std::vector<Attribute>& attributes = {}) {
    locator_.write(target, op, inputs, attributes);
  }

  /// `count` items from this byte of each element, along a fifth axis.
  Tensor field(const ggml_tensor* tensor, DType dtype, size_t byte, int64_t count);

  /// A view of a tensor that is in memory, with ggml's three outer strides and offset in bytes.
  Tensor part(const ggml_tensor* tensor, const Shape& shape, const std::array<size_t, 3>& strides,
              size_t offset);

  /// The tensors whose placements the recording holds, in any order and with repeats.
  std::vector<const ggml_tensor*> captured;

 private:
  Tensor load_from_memory(const ggml_tensor* tensor);
  Tensor capture(const ggml_tensor* tensor, const Placement& placement);
  Tensor view_of_transient(const ggml_tensor* view);

  Locator& locator_;
  TensorMap<bool> transient_;
  TensorMap<std::optional<Tensor>> values_;  // of transient nodes, views of them, and arguments
  TensorMap<std::optional<int64_t>> columns_;
};

}  // namespace gpud::ggml
