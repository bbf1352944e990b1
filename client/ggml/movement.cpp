// Ops that move values, and perhaps convert them.

#include "nodes.hpp"
#include "quantize.hpp"

namespace gpud::ggml {
namespace {

/// Each takes a view, and a program has room for only so many.
constexpr int64_t most_views = 1024;

/// Checking would make the daemon wait for its device in every layer.
Attribute unchecked() {
  return {"check_indices", false};
}

/// Calls `write` with each part of the node's memory, and what it is to get of `values`.
template <class Write>
void convert_for(const Node& node, const Value& values, const Shape& shape, const Write& write) {
  const DType dtype = dtype_of(node.self->type);
  if (!is_quantized(dtype)) {
    write(node.tensors.load(node.self), values.as(dtype));
    return;
  }
  for (const Field& field : quantize(values.as(DType::f32), shape, dtype))
    write(node.tensors.field(node.self, field.values.dtype, field.byte, field.count), field.values);
}

}  // namespace

void copy(const Node& node) {
  const ggml_tensor* source = node.source(0);
  require(source->type != GGML_TYPE_I64, "i64");
  const bool converts = source->type != node.self->type;
  // Few bits make ties, which a device's division may break otherwise than ggml's.
  require(!converts || !ggml_is_quantized(node.self->type) || source->type == GGML_TYPE_F32,
          "quantizing anything but f32");
  Value values = node.input(0);
  if (converts && is_quantized(values.dtype)) values = values.as(DType::f32);
  Shape shape = shape_of(node.self);
  if (is_quantized(values.dtype)) shape[3] /= ggml_blck_size(source->type);
  if (!ggml_are_same_shape(source, node.self)) values = values.reshape(shape);
  if (converts && ggml_is_quantized(node.self->type)) {
    convert_for(node, values, shape,
                [](const Value& target, const Value& part) { call_into(target, "copy", {part}); });
  } else {
    node.tensors.store(node.self, values);
  }
}

void set_rows(const Node& node) {
  const int64_t outer = node.source(1)->ne[2];
  const int64_t inner = node.source(1)->ne[1];
  require(outer * inner <= most_views && node.self->ne[1] <= 1 << 30, "so many rows");
  const Value indices = node.input(1).squeeze(0);
  const auto scatter = [&](const Value& target, const Value& rows, const Value& places) {
    call_into(target, "index_copy", {target, places.squeeze(0).squeeze(0), rows},
              {{"axis", 2}, unchecked()});
  };
  convert_for(
      node, node.single(0), shape_of(node.source(0)), [&](const Value& target, const Value& rows) {
        if (outer * inner == 1) return scatter(target, rows, indices);
        for (int64_t i = 0; i < outer * inner; ++i) {
          const auto served = [&](const Value& all) {
            return all.slice(0, i / inner, INT64_MAX, outer).slice(1, i % inner, INT64_MAX, inner);
          };
          const Value part = served(target);
          const Value its_rows = served(rows);
          scatter(part, its_rows, served(indices));
        }
      });
}

Value get_rows(const Node& node) {
  return call("take_along_axis", {node.input(0), node.input(1).permute({1, 2, 3, 0})},
              {{"axis", 2}, unchecked()});
}

Value windows(const Node& node) {
  const bool is_2d = node.integer(6) == 1;
  const int64_t width = node.source(0)->ne[0];
  const int64_t height = is_2d ? node.source(0)->ne[1] : 1;
  require(width * height <= most_views, "so large a window");

  Value image = node.single(1).as(dtype_of(node.self->type));
  if (!is_2d) image = image.permute({1, 2, 0, 3});
  const Shape padding{is_2d ? node.integer(3) : 0, node.integer(2), 0};
  image = call("pad", {image.expand_dims(4)}, {{"before", padding}, {"after", padding}});

  // `which` is 0 across and 1 down, in the parameters and in the result's extents.
  const auto taps_at = [&](const Value& x, size_t which, int64_t tap) {
    const int64_t stride = node.integer(which);
    const int64_t first = tap * node.integer(4 + which);
    return x.slice(3 - static_cast<int64_t>(which), first,
                   first + (node.self->ne[1 + which] - 1) * stride + 1, stride);
  };
  std::vector<Value> taps;
  for (int64_t row = 0; row < height; ++row) {
    const Value rows = is_2d ? taps_at(image, 1, row) : image;
    for (int64_t column = 0; column < width; ++column)
      taps.push_back(taps_at(rows, 0, column).permute({0, 2, 3, 1, 4}));
  }
  return call("concat", taps, {{"axis", 4}}).reshape(shape_of(node.self));
}

}  // namespace gpud::ggml
