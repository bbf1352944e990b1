// Ops that move values, and perhaps convert them.

#include "nodes.hpp"
#include "quantize.hpp"

namespace gpud::ggml {
namespace {

/// Each takes a view, and a program has room for only so many.
constexpr int64_t most_views = 1024;

/// Calls `write` with each part of the node's memory, and what it is to get of `values`.
template <class Write>
void convert_for(const NodeReader& node, const Tensor& values, const Shape& shape,
                 const Write& write) {
  const DType dtype = dtype_of(node.self);
  if (!is_quantized(dtype)) {
    write(node.tensors.load(node.self), converted(values, dtype));
    return;
  }
  for (const Field& field : quantize(node.tensors, values, shape, dtype))
    write(node.tensors.field(node.self, field.values.dtype(), field.byte, field.count),
          field.values);
}

/// The part of its result that SET or ACC writes. The rest is the first source's.
Tensor written_part(const NodeReader& node) {
  const ggml_tensor* source = node.source(1);
  require(node.source(0)->type == source->type && !is_quantized(dtype_of(source)) &&
              api().is_contiguous(node.self),
          "such a part");
  const auto bytes = [&](size_t parameter) {
    require(node.integer(parameter) >= 0, "a stride past 2 GiB");
    return static_cast<size_t>(node.integer(parameter));
  };
  node.tensors.keep_in_memory(node.self);
  const bool is_in_place = node.integer(4) != 0;
  if (!is_in_place) node.tensors.store(node.self, node.input(0));
  return node.tensors.part(node.self, shape_of(source), {bytes(0), bytes(1), bytes(2)}, bytes(3));
}

/// x repeated along an axis to the node's extent, with its start at `shift`.
Tensor wrapped(const NodeReader& node, const Tensor& x, size_t axis, int64_t shift) {
  const int64_t length = node.source(0)->ne[3 - axis];
  const auto along = static_cast<int64_t>(axis);
  std::vector<Tensor> parts;
  int64_t first = ((-shift) % length + length) % length;
  for (int64_t left = node.self->ne[3 - axis]; left > 0; first = 0) {
    require(parts.size() < most_views, "so many repeats");
    const int64_t count = std::min(length - first, left);
    parts.push_back(x.slice(along, first, first + count));
    left -= count;
  }
  return gpud::apply("concat", parts, {{"axis", along}});
}

/// For a node of an opaque type.
void move_bytes(const NodeReader& node, const Tensor& bytes) {
  const Tensor target = node.tensors.load_to_move(node.self);
  node.tensors.write(target, "copy", {bytes.reshape(target.shape())});
}

}  // namespace

void copy(const NodeReader& node) {
  const ggml_tensor* source = node.source(0);
  node.source(1);  // the destination, which the node is a view of
  const bool converts = source->type != node.self->type;
  if (!converts && is_opaque(source)) return move_bytes(node, node.tensors.load_to_move(source));
  const DType from = dtype_of(source);
  const bool quantizes = converts && is_quantized(dtype_of(node.self));
  Tensor values = node.input(0);
  if (converts && is_quantized(values.dtype())) values = converted(values, DType::f32);
  Shape shape = shape_of(node.self);
  if (is_quantized(values.dtype())) shape[3] /= static_cast<int64_t>(block_length_of(from));
  if (shape_of(source) != shape_of(node.self)) values = reshaped(values, shape);
  if (quantizes) {
    convert_for(node, values, shape, [&](const Tensor& target, const Tensor& part) {
      node.tensors.write(target, "copy", {part});
    });
  } else if (node.tensors.is_transient(node.self) && !node.tensors.is_transient(source)) {
    node.tensors.store(node.self, astype(values, dtype_of(node.self)));  // which always copies
  } else {
    node.tensors.store(node.self, values);
  }
}

void set_part(const NodeReader& node) {
  const Tensor part = written_part(node);
  node.tensors.write(part, "copy", {node.input(1)});
}

void add_to_part(const NodeReader& node) {
  const Tensor part = written_part(node);
  node.tensors.write(part, "add", {part, node.input(1)});
}

void set_rows(const NodeReader& node) {
  node.source(2);  // the destination, which the node is a view of
  const int64_t outer = node.source(1)->ne[2];
  const int64_t inner = node.source(1)->ne[1];
  require(outer * inner <= most_views, "so many lists of rows");
  const Tensor indices = node.indices(1).squeeze(0);
  const auto scatter = [&](const Tensor& target, const Tensor& rows, const Tensor& places) {
    node.tensors.write(target, "index_copy", {target, places.squeeze(0).squeeze(0), rows},
                       {{"axis", 2}});
  };
  convert_for(
      node, node.single(0), shape_of(node.source(0)),
      [&](const Tensor& target, const Tensor& rows) {
        if (outer * inner == 1) return scatter(target, rows, indices);
        for (int64_t i = 0; i < outer * inner; ++i) {
          const auto served = [&](const Tensor& all) {
            return all.slice(0, i / inner, INT64_MAX, outer).slice(1, i % inner, INT64_MAX, inner);
          };
          const Tensor part = served(target);
          const Tensor its_rows = served(rows);
          scatter(part, its_rows, served(indices));
        }
      });
}

// A router's weights are the best of the scores that it has sorted, so that sort gives them too.
Tensor get_rows(const NodeReader& node) {
  const ggml_tensor* rows = node.source(0);
  const ggml_tensor* sort = node.source(1)->src[0];
  if (op_of(rows) == "RESHAPE" && op_of(node.source(1)) == "VIEW" &&
      node.tensors.used_columns(sort) < sort->ne[0] && rows->src[0] == sort->src[0] &&
      rows->ne[0] == 1 && rows->ne[1] == sort->ne[0] && rows->ne[2] == sort->ne[1] &&
      node.tensors.is_transient(rows)) {
    const Tensor best =
        gpud::apply("topk", {node.tensors.load(sort->src[0])},
                    {{"k", node.self->ne[1]}, {"largest", sort->op_params[0] != 0}});
    return best.expand_dims(4).squeeze(0);
  }
  return gpud::apply("take_along_axis", {node.input(0), node.indices(1).permute({1, 2, 3, 0})},
                     {{"axis", 2}});
}

void repeat(const NodeReader& node) {
  require(api().block_length(node.self->type) == 1, "repeating blocks");
  Tensor x = node.tensors.load_to_move(node.source(0));
  if (is_opaque(node.self)) {
    for (size_t axis = 0; axis < 4; ++axis) x = wrapped(node, x, axis, 0);
    return move_bytes(node, x);
  }
  const Shape shape = shape_of(node.self);
  const Tiling tiling(shape, shape_of(node.source(0)));
  const Tensor tiled = gpud::apply("copy", {x.reshape(tiling.tile).broadcast_to(tiling.whole)});
  node.tensors.store(node.self, tiled.reshape(shape));
}

void join(const NodeReader& node) {
  const int64_t axis = 3 - node.integer(0);
  const Tensor first = node.tensors.load_to_move(node.source(0));
  const Tensor second = node.tensors.load_to_move(node.source(1));
  if (!is_opaque(node.self) && !is_quantized(first.dtype()))
    return node.tensors.store(node.self, gpud::apply("concat", {first, second}, {{"axis", axis}}));
  const Tensor target = node.tensors.load_to_move(node.self);
  node.tensors.write(target.slice(axis, 0, first.extent(axis)), "copy", {first});
  node.tensors.write(target.slice(axis, first.extent(axis), INT64_MAX), "copy", {second});
}

Tensor padded(const NodeReader& node) {
  Shape before;
  Shape after;
  for (const size_t parameter : {6, 4, 2, 0}) {
    before.push_back(node.integer(parameter));
    after.push_back(node.integer(parameter + 1));
  }
  Tensor x = node.single(0);
  if (node.integer(8) == 0) return gpud::apply("pad", {x}, {{"before", before}, {"after", after}});
  for (size_t axis = 0; axis < before.size(); ++axis) x = wrapped(node, x, axis, before[axis]);
  return x;
}

Tensor rolled(const NodeReader& node) {
  Tensor x = node.single(0);
  for (size_t axis = 0; axis < 4; ++axis) x = wrapped(node, x, axis, node.integer(3 - axis));
  return x;
}

Tensor with_mirrored_ends(const NodeReader& node) {
  const Tensor x = node.single(0);
  const int64_t length = node.source(0)->ne[0];
  const Tensor mirrored = x.slice(3, -1, INT64_MIN, -1);
  const Tensor before = mirrored.slice(3, length - 1 - node.integer(0), length - 1);
  return gpud::apply("concat", {before, x, mirrored.slice(3, 1, 1 + node.integer(1))},
                     {{"axis", 3}});
}

Tensor filled(const NodeReader& node) {
  node.source(0);  // which gives only the shape
  const Tensor value = node.tensors.table({node.real(0)});
  return gpud::apply("copy", {value.broadcast_to(shape_of(node.self))});
}

Tensor counted(const NodeReader& node) {
  node.real(1);  // the end, which gave the length
  const Session session = Session::of(node.tensors.table({0}));
  const Tensor steps = gpud::apply(
      "arange", {session.scalar(0), session.scalar(node.self->ne[0]), session.scalar(1)},
      {{"dtype", DType::f32}});
  return (steps * node.real(2) + node.real(0)).reshape(shape_of(node.self));
}

Tensor windows(const NodeReader& node) {
  const bool is_2d = node.integer(6) == 1;
  for (const size_t vertical : {1, 3, 5}) node.integer(vertical);  // which one dimension ignores
  const int64_t width = node.source(0)->ne[0];
  const int64_t height = is_2d ? node.source(0)->ne[1] : 1;
  require(width + height <= most_views, "so large a window");

  Tensor image = converted(node.single(1), dtype_of(node.self));
  if (!is_2d) image = image.permute({1, 2, 0, 3});
  const Shape padding{is_2d ? node.integer(3) : 0, node.integer(2), 0};
  image = gpud::apply("pad", {image.expand_dims(4)}, {{"before", padding}, {"after", padding}});

  // `which` is 0 across and 1 down, in the parameters and in the result's extents.
  const auto taps_at = [&](const Tensor& x, size_t which, int64_t tap) {
    const int64_t stride = node.integer(which);
    const int64_t first = tap * node.integer(4 + which);
    return x.slice(3 - static_cast<int64_t>(which), first,
                   first + (node.self->ne[1 + which] - 1) * stride + 1, stride);
  };
  std::vector<Tensor> taps;
  if (is_2d) {
    for (int64_t row = 0; row < height; ++row) taps.push_back(taps_at(image, 1, row));
    image = gpud::apply("concat", std::exchange(taps, {}), {{"axis", 4}});
  }
  for (int64_t column = 0; column < width; ++column)
    taps.push_back(taps_at(image, 0, column).permute({0, 2, 3, 1, 4}).expand_dims(5));
  return gpud::apply("concat", taps, {{"axis", 5}}).reshape(shape_of(node.self));
}

}  // namespace gpud::ggml
