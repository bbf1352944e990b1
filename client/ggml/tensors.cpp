#include "tensors.hpp"

namespace gpud::ggml {

DType dtype_of(ggml_type type) {
  constexpr std::pair<ggml_type, DType> known[]{
      {GGML_TYPE_F32, DType::f32},   {GGML_TYPE_F16, DType::f16},   {GGML_TYPE_BF16, DType::bf16},
      {GGML_TYPE_I32, DType::i32},   {GGML_TYPE_Q4_0, DType::q4_0}, {GGML_TYPE_Q5_0, DType::q5_0},
      {GGML_TYPE_Q5_1, DType::q5_1}, {GGML_TYPE_Q8_0, DType::q8_0}, {GGML_TYPE_Q4_K, DType::q4_k},
      {GGML_TYPE_Q5_K, DType::q5_k}, {GGML_TYPE_Q6_K, DType::q6_k}};
  for (const auto& [theirs, ours] : known) {
    if (theirs == type) return ours;
  }
  throw Unsupported(ggml_type_name(type));
}

bool is_idle(const ggml_tensor* node) {
  const ggml_op op = node->op;
  return op == GGML_OP_NONE || op == GGML_OP_RESHAPE || op == GGML_OP_VIEW ||
         op == GGML_OP_PERMUTE || op == GGML_OP_TRANSPOSE || ggml_is_empty(node);
}

uint64_t offset_of(const ggml_tensor* tensor) {
  return reinterpret_cast<uintptr_t>(tensor->data) -
         reinterpret_cast<uintptr_t>(ggml_backend_buffer_get_base(buffer_of(tensor)));
}

Value Tensors::load(const ggml_tensor* tensor) {
  if (const auto known = values_.find(tensor); known != values_.end()) return known->second;
  // An index fits the low half of an i64, and every device can compute with that.
  const DType dtype = tensor->type == GGML_TYPE_I64 ? DType::i32 : dtype_of(tensor->type);
  const Value value = transient_.count(tensor->view_src) > 0
                          ? view_of_transient(tensor)
                          : script.place(place_of(tensor, dtype));
  values_.emplace(tensor, value);
  return value;
}

void Tensors::store(const ggml_tensor* node, const Value& value) {
  const DType dtype = dtype_of(node->type);
  const bool moves_blocks = is_quantized(dtype);
  require(!moves_blocks || value.dtype == dtype, "a quantized result");
  const Value plain = is_quantized(value.dtype) ? value.as(dtype) : value;
  if (moves_blocks) {
    call_into(load(node), "copy", {value});
  } else if (transient_.count(node) == 0) {
    call_into(load(node), "astype", {plain}, {{"dtype", dtype}});
  } else {
    values_.insert_or_assign(
        node, plain.is_computed ? plain.as(dtype) : call("astype", {plain}, {{"dtype", dtype}}));
  }
}

Value Tensors::field(const ggml_tensor* tensor, DType dtype, size_t byte, int64_t count) {
  Place place = place_of(tensor, dtype);
  place.offset += byte;
  place.shape.push_back(count);
  place.strides.push_back(1);
  return script.place(std::move(place));
}

// The strides of axes with one element are made 0, so that they never make two places differ.
Place Tensors::place_of(const ggml_tensor* tensor, DType dtype) const {
  Place place{nullptr, dtype, 0, shape_of(tensor), Shape(GGML_MAX_DIMS)};
  if (ggml_is_quantized(tensor->type)) {
    const int64_t length = ggml_blck_size(tensor->type);
    require(tensor->nb[0] == ggml_type_size(tensor->type) && tensor->ne[0] % length == 0,
            "a view that splits blocks");
    place.shape[3] /= length;
  }
  const size_t size = size_of(dtype);
  for (size_t axis = 0; axis < GGML_MAX_DIMS; ++axis) {
    const size_t stride = place.shape[axis] > 1 ? tensor->nb[GGML_MAX_DIMS - 1 - axis] : 0;
    require(stride % size == 0, "a stride that splits elements");
    place.strides[axis] = static_cast<int64_t>(stride / size);
  }
  require(tensor->view_offs % size == 0, "a view that starts within an element");
  if (!buffers_) return place;
  const auto found = buffers_->find(buffer_of(tensor));
  require(found != buffers_->end(), "a tensor of another backend");
  place.memory = &found->second;
  place.offset = offset_of(tensor);
  return place;
}

Value Tensors::view_of_transient(const ggml_tensor* view) {
  const Value source = load(view->src[0]);
  if (view->op == GGML_OP_TRANSPOSE) return source.permute({0, 1, 3, 2});
  if (view->op != GGML_OP_PERMUTE) {
    return ggml_are_same_shape(view, view->src[0]) ? source : source.reshape(shape_of(view));
  }
  Shape axes(GGML_MAX_DIMS);
  for (int from = 0; from < GGML_MAX_DIMS; ++from) axes[3 - view->op_params[from]] = 3 - from;
  return source.permute(std::move(axes));
}

}  // namespace gpud::ggml
