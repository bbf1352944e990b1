#include "tensors.hpp"

#include <algorithm>
#include <cctype>

#include "cutouts.hpp"

namespace gpud::ggml {
namespace {

constexpr size_t axis_count = 4;

// The strides of axes with one element are made 0, so that they never make two views differ.
Placement placement_of(const ggml_tensor* tensor, DType dtype) {
  Placement placement{dtype, 0, shape_of(tensor), Shape(axis_count)};
  if (const int64_t length = api().block_length(tensor->type); length > 1) {
    require(tensor->nb[0] == api().block_size(tensor->type) && tensor->ne[0] % length == 0,
            "a view that splits blocks");
    placement.shape[3] /= length;
  }
  const size_t size = size_of(dtype);
  for (size_t axis = 0; axis < axis_count; ++axis) {
    const size_t stride = placement.shape[axis] > 1 ? tensor->nb[axis_count - 1 - axis] : 0;
    require(stride % size == 0, "a stride that splits elements");
    placement.strides[axis] = static_cast<int64_t>(stride / size);
  }
  require(tensor->view_offs % size == 0, "a view that starts within an element");
  return placement;
}

/// ggml's numbers for its types and ops are small, and what each means is found by name. This
/// remembers the answers, for the thread.
template <class Find>
auto remembered(int number, const Find& find) {
  thread_local std::array<std::optional<decltype(find())>, 256> answers;
  const auto index = static_cast<size_t>(number);
  if (index >= answers.size()) return find();
  auto& answer = answers[index];
  return answer ? *answer : answer.emplace(find());
}

std::optional<DType> dtype_named(ggml_type type) {
  std::string name = api().type_name(type);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  for (const DType ours : all_dtypes()) {
    const bool is_taken = is_quantized(ours) || ours <= DType::bf16 || ours == DType::i32;
    if (is_taken && name == name_of(ours) && api().block_size(type) == size_of(ours) &&
        api().block_length(type) == static_cast<int64_t>(block_length_of(ours))) {
      return ours;
    }
  }
  return std::nullopt;
}

std::optional<DType> find_dtype(const ggml_tensor* tensor) {
  return remembered(tensor->type, [&] { return dtype_named(tensor->type); });
}

/// As dtype_of(), but an opaque type is i64 if it is that, and else has the first byte of each
/// element.
DType stored_dtype_of(const ggml_tensor* tensor) {
  const bool is_i64 = remembered(
      tensor->type, [&] { return std::string_view(api().type_name(tensor->type)) == "i64"; });
  return find_dtype(tensor).value_or(is_i64 ? DType::i64 : DType::u8);
}

}  // namespace

DType dtype_of(const ggml_tensor* tensor) {
  const std::optional<DType> dtype = find_dtype(tensor);
  if (!dtype) throw Unsupported(api().type_name(tensor->type));
  return *dtype;
}

bool is_opaque(const ggml_tensor* tensor) {
  return !find_dtype(tensor);
}

bool is_idle(const ggml_tensor* node) {
  const auto only_views = [&] {
    const std::string_view op = api().family_name(node->op);
    return op == "NONE" || op == "RESHAPE" || op == "VIEW" || op == "PERMUTE" || op == "TRANSPOSE";
  };
  return remembered(node->op, only_views) || count_of(node) == 0;
}

// No 64-bit machine can map this address, so a program that follows one cannot harm its own data.
void* base_address() {
  constexpr uintptr_t address = sizeof(void*) == 8 ? UINTPTR_MAX / 4 + 1 : 256;
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

uint64_t offset_of(const ggml_tensor* tensor) {
  return reinterpret_cast<uintptr_t>(tensor->data) - reinterpret_cast<uintptr_t>(base_address());
}

Tensor converted(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return gpud::apply(is_quantized(x.dtype()) ? "dequantize" : "astype", {x}, {{"dtype", dtype}});
}

Tensor reshaped(const Tensor& x, Shape shape) {
  *std::find_if(shape.begin(), shape.end() - 1, [](int64_t extent) { return extent != 1; }) = -1;
  return x.reshape(shape);
}

Tensor whole_view(Locator& locator, const ggml_tensor* tensor) {
  return locator.view(tensor, placement_of(tensor, stored_dtype_of(tensor)));
}

Tensor Tensors::load(const ggml_tensor* tensor) {
  dtype_of(tensor);  // which refuses an opaque type
  if (!is_transient(tensor)) return load_from_memory(tensor);
  if (const std::optional<Tensor>& known = values_.get(tensor)) return *known;
  Tensor view = view_of_transient(tensor);
  values_.set(tensor, view);
  return view;
}

Tensor Tensors::load_indices(const ggml_tensor* tensor) {
  return stored_dtype_of(tensor) == DType::i64 ? load_from_memory(tensor) : load(tensor);
}

Tensor Tensors::load_to_move(const ggml_tensor* tensor) {
  if (!is_opaque(tensor)) return load(tensor);
  return field(tensor, DType::u8, 0, static_cast<int64_t>(api().block_size(tensor->type)));
}

Tensor Tensors::load_from_memory(const ggml_tensor* tensor) {
  if (const std::optional<Tensor>& argument = values_.get(tensor)) return *argument;
  return capture(tensor, placement_of(tensor, stored_dtype_of(tensor)));
}

Tensor Tensors::capture(const ggml_tensor* tensor, const Placement& placement) {
  captured.push_back(tensor);
  return locator_.view(tensor, placement);
}

void Tensors::store(const ggml_tensor* node, const Tensor& value) {
  const DType dtype = dtype_of(node);
  if (is_quantized(dtype)) {
    require(value.dtype() == dtype, "a quantized result");
    write(load(node), "copy", {value});
  } else if (is_transient(node)) {
    values_.set(node, converted(value, dtype));
  } else {
    write(load(node), "astype", {is_quantized(value.dtype()) ? converted(value, dtype) : value},
          {{"dtype", dtype}});
  }
}

Tensor Tensors::field(const ggml_tensor* tensor, DType dtype, size_t byte, int64_t count) {
  Placement placement = placement_of(tensor, dtype);
  placement.offset = byte;
  placement.shape.push_back(count);
  placement.strides.push_back(1);
  return capture(tensor, placement);
}

Tensor Tensors::part(const ggml_tensor* tensor, const Shape& shape,
                     const std::array<size_t, 3>& strides, size_t offset) {
  ggml_tensor view = *tensor;
  std::copy(shape.rbegin(), shape.rend(), view.ne);
  std::copy(strides.begin(), strides.end(), view.nb + 1);
  view.view_offs += offset;
  require(offset + api().span(&view) <= api().span(tensor), "a part that sticks out");
  Placement placement = placement_of(&view, dtype_of(tensor));
  placement.offset = offset;
  return capture(tensor, placement);
}

Tensor Tensors::view_of_transient(const ggml_tensor* view) {
  Tensor source = load(view->src[0]);
  if (op_of(view) == "TRANSPOSE") return source.permute({0, 1, 3, 2});
  if (op_of(view) == "PERMUTE") {
    Shape axes(axis_count);
    for (int from = 0; from < 4; ++from) axes[3 - view->op_params[from]] = 3 - from;
    return source.permute(axes);
  }
  if (columns_.get(view->src[0])) return source;
  const Shape shape = shape_of(view);
  const auto [grid, start] = Cutout::of(view).value_or(Cutout{shape, Shape(axis_count)});
  if (grid != shape_of(view->src[0])) source = reshaped(source, grid);
  for (size_t axis = 0; axis < axis_count; ++axis) {
    if (shape[axis] < grid[axis])
      source = source.slice(static_cast<int64_t>(axis), start[axis], start[axis] + shape[axis]);
  }
  return source;
}

}  // namespace gpud::ggml
