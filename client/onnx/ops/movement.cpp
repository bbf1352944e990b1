#include <numeric>

#include "translation.hpp"

namespace gpud::onnx {
namespace {

Shape first_axes(size_t count) {
  Shape axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

void require_lengths(std::initializer_list<size_t> lengths) {
  if (std::min(lengths) != std::max(lengths)) refuse("its lists differ in length");
}

Value reshape(const Call& call) {
  const Value& x = call[0];
  Shape shape = call.integers(1);
  for (size_t axis = 0; axis < shape.size() && call.integer("allowzero", 0) == 0; ++axis) {
    if (shape[axis] == 0) shape[axis] = x.extent(static_cast<int64_t>(axis));
  }
  if (const auto open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    *open = 1;
    *open = x.count() / std::max<int64_t>(count_of(shape), 1);
  }
  return x.reshaped(shape);
}

Value flatten(const Call& call) {
  const Shape& shape = call[0].shape();
  const int64_t given = call.integer("axis", 1);
  const auto middle = shape.begin() + static_cast<ptrdiff_t>(resolve_axis(
                                          given < 0 ? given - 1 : given, shape.size() + 1));
  return call[0].reshaped({count_of({shape.begin(), middle}), count_of({middle, shape.end()})});
}

Shape sorted_axes(Shape axes, size_t rank) {
  for (int64_t& axis : axes) axis = static_cast<int64_t>(resolve_axis(axis, rank));
  std::sort(axes.begin(), axes.end());
  return axes;
}

Value squeeze(const Call& call) {
  const Value& x = call[0];
  const Shape axes = sorted_axes(call.integers("axes", 1), x.rank());
  Shape shape;
  for (const int64_t axis : first_axes(x.rank())) {
    const bool goes =
        axes.empty() ? x.extent(axis) == 1 : std::binary_search(axes.begin(), axes.end(), axis);
    if (goes && x.extent(axis) != 1) return x.squeezed(axis);  // which says why it cannot
    if (!goes) shape.push_back(x.extent(axis));
  }
  return x.reshaped(shape);
}

Value unsqueeze(const Call& call) {
  const Shape axes = call.integers("axes", 1);
  Shape shape = call[0].shape();
  const Shape sorted = sorted_axes(axes, shape.size() + axes.size());
  if (std::adjacent_find(sorted.begin(), sorted.end()) != sorted.end())
    refuse("axes " + text_of(axes) + " name an axis twice");
  for (const int64_t axis : sorted)
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(resolve_axis(axis, shape.size() + 1)), 1);
  return call[0].reshaped(shape);
}

Value transpose(const Call& call) {
  const Shape forward = first_axes(call[0].rank());
  return call[0].permuted(call.integers("perm", {forward.rbegin(), forward.rend()}));
}

Value expand(const Call& call) {
  const Shape wanted = call.integers(1);
  return call[0].broadcast(broadcast_of(call[0].shape(), wanted).value_or(wanted));
}

Value slice(const Call& call) {
  Value x = call[0];
  const Shape starts = call.integers("starts", 1);
  const Shape ends = call.integers("ends", 2);
  const Shape axes =
      call.has(3) ? call.integers(3) : call.integers("axes", first_axes(starts.size()));
  const Shape steps = call.has(4) ? call.integers(4) : Shape(starts.size(), 1);
  require_lengths({starts.size(), ends.size(), axes.size(), steps.size()});
  for (size_t i = 0; i < starts.size(); ++i) {
    const int64_t extent = x.extent(axes[i]);
    const int64_t step = std::max(steps[i], -INT64_MAX);
    if (step == 0) refuse("a step is 0");
    if (extent == 0) continue;
    const int64_t highest = step > 0 ? extent : extent - 1;
    const auto resolve = [&](int64_t bound, int64_t lowest) {
      return std::clamp(bound < 0 ? bound + extent : bound, lowest, highest);
    };
    const int64_t first = resolve(starts[i], 0);
    // ONNX Runtime takes these ends for "all the way", in either direction.
    const bool is_open = ends[i] == INT64_MAX || ends[i] == INT32_MAX;
    const int64_t end = is_open && step < 0 ? -1 : resolve(ends[i], step > 0 ? 0 : -1);
    const int64_t distance = step > 0 ? end - first : first - end;
    x = x.part(axes[i], first, distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0, step);
  }
  return x;
}

Values split(const Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const int64_t extent = call[0].extent(axis);
  const auto count = static_cast<int64_t>(call.node().outputs.size());
  Shape lengths = call.integers("split", 1);
  if (lengths.empty()) {
    if (!call.has("num_outputs") && extent % count != 0) refuse("its outputs cannot be equal");
    lengths.assign(static_cast<size_t>(count), (extent + count - 1) / count);
    lengths.back() = extent - (count - 1) * lengths[0];
  }
  require_lengths({lengths.size(), call.node().outputs.size()});
  Values parts;
  int64_t first = 0;
  for (const int64_t length : lengths) {
    parts.push_back(call[0].part(axis, first, length));
    first += length;
  }
  if (first != extent)
    refuse("parts of " + text_of(lengths) + " do not make up " + std::to_string(extent));
  return parts;
}

Value tile(const Call& call) {
  Value x = call[0];
  const Shape repeats = call.integers(1);
  require_lengths({repeats.size(), x.rank()});
  for (size_t axis = 0; axis < repeats.size(); ++axis) {
    if (repeats[axis] == 1) continue;
    const Shape& own = x.shape();
    const int64_t outer = count_of({own.data(), own.data() + axis});
    const int64_t inner = count_of({own.data() + axis, own.data() + own.size()});
    Shape shape = own;
    shape[axis] = count_of({shape[axis], repeats[axis]});
    x = x.reshaped({outer, 1, inner}).broadcast({outer, repeats[axis], inner}).reshaped(shape);
  }
  return x;
}

/// The positions in an axis that fill it and its padding.
Value sources_for(const std::string& mode, const Value& x, int64_t extent, int64_t before,
                  int64_t after) {
  const Value places = x.counting(before + extent + after) - static_cast<double>(before);
  const auto last = static_cast<double>(extent - 1);
  if (mode == "edge" || extent == 1) return clip(places, 0, last);
  if (mode == "wrap") return compute("remainder", {places, places.like(last + 1)});
  return places.like(last) -
         compute("abs", {compute("remainder", {places, places.like(2 * last)}) - last});
}

Value padded(const Call& call) {
  Value x = call[0];
  const Shape widths = call.integers("pads", 1);
  const Shape axes = call.has(3) ? call.integers(3) : first_axes(x.rank());
  require_lengths({widths.size(), 2 * axes.size()});
  Shape before(x.rank());
  Shape after(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    if (std::max(std::abs(widths[i] / 2), std::abs(widths[axes.size() + i] / 2)) > INT32_MAX)
      refuse("it is too wide");
    before[resolve_axis(axes[i], x.rank())] = widths[i];
    after[resolve_axis(axes[i], x.rank())] = widths[axes.size() + i];
  }
  const std::string mode = call.text("mode", "constant");
  if (mode == "constant")
    return pad(x, before, after, call.has(2) ? call[2] : x.like(call.real("value", 0)));
  for (const int64_t axis : first_axes(x.rank())) {
    const int64_t ahead = before[static_cast<size_t>(axis)];
    const int64_t behind = after[static_cast<size_t>(axis)];
    const int64_t first = std::max<int64_t>(-ahead, 0);
    x = x.part(axis, first, x.extent(axis) - first + std::min<int64_t>(behind, 0));
    if (ahead <= 0 && behind <= 0) continue;
    if (x.extent(axis) == 0) refuse("it has nothing to fill the padding of an empty axis with");
    x = take(x, sources_for(mode, x, x.extent(axis), ahead + first, std::max<int64_t>(behind, 0)),
             axis);
  }
  return x;
}

Value triangle(const Call& call) {
  const Value& x = call[0];
  const int64_t diagonal =
      std::clamp(call.has(1) ? call.integer(1) : 0, -x.extent(-2), x.extent(-1));
  const Value offsets = x.counting(x.extent(-1)) - x.counting(x.extent(-2)).expanded(1) -
                        static_cast<double>(diagonal);
  return where(call.integer("upper", 1) != 0 ? offsets >= 0 : offsets <= 0, x, x.like(0));
}

int64_t block_of(const Call& call) {
  const int64_t block = call.integer("blocksize", 0);
  if (block <= 0 || block > INT16_MAX || call[0].rank() != 4)
    refuse("it takes four dimensions, and a block size");
  return block;
}

Value depth_to_space(const Call& call) {
  const int64_t block = block_of(call);
  const Value& x = call[0];
  const Shape& shape = x.shape();
  const int64_t channels = shape[1] / (block * block);
  const Value blocks = call.text("mode", "DCR") == "DCR"
                           ? x.reshaped({shape[0], block, block, channels, shape[2], shape[3]})
                                 .permuted({0, 3, 4, 1, 5, 2})
                           : x.reshaped({shape[0], channels, block, block, shape[2], shape[3]})
                                 .permuted({0, 1, 4, 2, 5, 3});
  return blocks.reshaped({shape[0], channels, shape[2] * block, shape[3] * block});
}

Value space_to_depth(const Call& call) {
  const int64_t block = block_of(call);
  const Shape& shape = call[0].shape();
  return call[0]
      .reshaped({shape[0], shape[1], shape[2] / block, block, shape[3] / block, block})
      .permuted({0, 3, 5, 1, 2, 4})
      .reshaped({shape[0], shape[1] * block * block, shape[2] / block, shape[3] / block});
}

}  // namespace

Translations movement_ops() {
  return {{"Reshape", "allowzero", reshape},
          {"Flatten", "axis", flatten},
          {"Squeeze", "axes", squeeze},
          {"Unsqueeze", "axes", unsqueeze},
          {"Transpose", "perm", transpose},
          {"Expand", "", expand},
          {"Slice", "starts ends axes", slice},
          {"Split", "axis split num_outputs", split},
          {"Concat", "axis",
           [](const Call& call) { return concat(call.inputs(), call.integer("axis", 1)); }},
          {"Tile", "", tile},
          {"Pad", "mode=constant|edge|reflect|wrap pads value", padded},
          {"Trilu", "upper", triangle},
          {"DepthToSpace", "blocksize mode=DCR|CRD", depth_to_space},
          {"SpaceToDepth", "blocksize", space_to_depth}};
}

}  // namespace gpud::onnx
