#include <cmath>
#include <numeric>

#include "ops/windows.hpp"

namespace gpud::onnx {
namespace {

class Pool {
 public:
  explicit Pool(const Call& call)
      : x_(call[0]),
        windows_(call, x_, call.integers("kernel_shape")),
        rounds_up_(call.integer("ceil_mode", 0) != 0) {}

  Value greatest() const {
    if (suits_one_op()) return in_one_op("max_pool", {"dilation", windows_.dilation});
    return folded("maximum", x_.widened(), -INFINITY);
  }

  Value average(bool counts_padding) const {
    if (suits_one_op() && count_of(windows_.dilation) == 1)
      return in_one_op("avg_pool", {"count_include_pad", counts_padding});
    Value x = x_.widened();
    for (size_t side = 0; side < windows_.size.size(); ++side) {
      Shape line(x.rank(), 1);
      line[2 + side] = x.shape()[2 + side];
      x = fold_side("add", x, side, 0, 0) /
          fold_side("add", x.like(1).broadcast(line), side, counts_padding ? 1 : 0, 0);
    }
    return x;
  }

  Value norm(double power) const {
    const Value x = x_.widened();
    const Value total = folded("add", compute("pow", {compute("abs", {x}), x.like(power)}), 0);
    return compute("pow", {total, x.like(1 / power)});
  }

 private:
  bool suits_one_op() const {
    const auto is_small = [](int64_t padding, int64_t size) { return 2 * padding <= size; };
    return x_.rank() <= 4 && windows_.before == windows_.after &&
           std::equal(windows_.before.begin(), windows_.before.end(), windows_.size.begin(),
                      is_small);
  }

  Value in_one_op(const std::string& name, const Attribute& own) const {
    return compute(name + std::to_string(x_.rank() - 2) + 'd', {x_},
                   {{"kernel_size", windows_.size},
                    {"stride", windows_.stride},
                    {"padding", windows_.before},
                    {"ceil_mode", rounds_up_},
                    own});
  }

  Value folded(const char* op, Value x, double identity) const {
    for (size_t side = 0; side < windows_.size.size(); ++side)
      x = fold_side(op, x, side, identity, identity);
    return x;
  }

  /// A window that is rounded up may reach `beyond` the padding.
  Value fold_side(const char* op, const Value& x, size_t side, double padding,
                  double beyond) const {
    const auto axis = static_cast<int64_t>(2 + side);
    const int64_t stride = windows_.stride[side];
    const int64_t end_of_pixels = windows_.before[side] + x.extent(axis);
    const int64_t room = end_of_pixels + windows_.after[side] - windows_.reach(side);
    if (room + (rounds_up_ ? stride - 1 : 0) < 0)
      refuse("its window is larger than its padded image");
    int64_t count = (room + (rounds_up_ ? stride - 1 : 0)) / stride + 1;
    if (rounds_up_ && (count - 1) * stride >= end_of_pixels) --count;
    Value lines = pad(x.with_axis_moved(axis, -1), {windows_.before[side]}, {windows_.after[side]},
                      x.like(padding));
    lines = pad(lines, {0}, {std::max<int64_t>((count - 1) * stride - room, 0)}, x.like(beyond));
    Value total = lines.part(-1, 0, count, stride);
    for (int64_t tap = 1; tap < windows_.size[side]; ++tap)
      total = compute(op, {total, lines.part(-1, tap * windows_.dilation[side], count, stride)});
    return total.with_axis_moved(-1, axis);
  }

  Value x_;
  Windows windows_;
  bool rounds_up_;
};

auto global(const char* op) {
  return [op](const Call& call) {
    Shape axes(std::max<size_t>(call[0].rank(), 2) - 2);
    std::iota(axes.begin(), axes.end(), 2);
    return reduce(op, call[0], axes);
  };
}

const char* gives_places(const Model& /*model*/, const Node& node) {
  return node.has_output(1) ? "it gives indices" : nullptr;
}

}  // namespace

Translations pool_ops() {
  return {
      {"MaxPool", GPUD_WINDOW_ATTRIBUTES " ceil_mode storage_order",
       [](const Call& call) { return Pool(call).greatest(); }, gives_places},
      {"AveragePool", GPUD_WINDOW_ATTRIBUTES " ceil_mode count_include_pad",
       [](const Call& call) {
         return Pool(call).average(call.integer("count_include_pad", 0) != 0);
       }},
      {"LpPool", GPUD_WINDOW_ATTRIBUTES " ceil_mode p",
       [](const Call& call) { return Pool(call).norm(static_cast<double>(call.integer("p", 2))); }},
      {"GlobalAveragePool", "", global("mean")},
      {"GlobalMaxPool", "", global("max")}};
}

}  // namespace gpud::onnx
