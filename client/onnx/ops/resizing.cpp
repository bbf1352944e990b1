// The client works out where each new pixel comes from, in f32 as ONNX Runtime does, since a
// nearest pixel depends on the last bit.

#include <cmath>
#include <numeric>

#include "translation.hpp"

namespace gpud::onnx {
namespace {

constexpr int64_t longest_side = 1 << 20;

struct Side {
  int64_t axis, from, to;
  float scale;
};

std::string coordinates_of(const Call& call) {
  return call.text("coordinate_transformation_mode", "half_pixel");
}

std::vector<Side> sides_for(const Call& call) {
  const Value& x = call[0];
  Shape axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  axes = call.integers("axes", axes);
  const bool has_sizes = call.has(3) && call[3].count() > 0;
  const std::vector<double> given = call.reals(has_sizes ? 3 : 2);
  if (given.size() != axes.size()) refuse("it needs a size or a scale for each axis");
  std::vector<Side> sides;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t from = x.extent(axes[i]);
    const auto number = static_cast<float>(given[i]);
    const double length = has_sizes ? given[i] : number * static_cast<float>(from);
    const bool suits = from == 0 ? length == 0 : given[i] > 0;
    if (!suits || (length > longest_side && length != static_cast<double>(from)))
      refuse("a side of " + std::to_string(from) + " cannot get that size or scale");
    if (from == 0) continue;
    sides.push_back({static_cast<int64_t>(resolve_axis(axes[i], x.rank())), from,
                     static_cast<int64_t>(length),
                     has_sizes ? number / static_cast<float>(from) : number});
  }
  const std::string policy = call.text("keep_aspect_ratio_policy", "stretch");
  if (has_sizes && policy != "stretch" && !sides.empty()) {
    const auto [least, most] = std::minmax_element(
        sides.begin(), sides.end(), [](const Side& a, const Side& b) { return a.scale < b.scale; });
    const float scale = (policy == "not_larger" ? least : most)->scale;
    for (Side& side : sides)
      side = {side.axis, side.from, std::llround(scale * static_cast<float>(side.from)), scale};
  }
  sides.erase(
      std::remove_if(sides.begin(), sides.end(), [](const Side& side) { return side.scale == 1; }),
      sides.end());
  return sides;
}

/// In old pixels, where a new one lies.
float origin_of(const std::string& mode, const Side& side, int64_t pixel) {
  const auto at = static_cast<float>(pixel);
  const auto from = static_cast<float>(side.from);
  const auto to = static_cast<float>(side.to);
  if (mode == "asymmetric") return at / side.scale;
  if (mode == "tf_half_pixel_for_nn") return (at + 0.5F) / side.scale;
  if (side.to == 1 && (mode == "align_corners" || mode == "pytorch_half_pixel")) return 0;
  if (mode == "align_corners") return at * (from - 1) / (to - 1);
  if (mode != "half_pixel_symmetric") return (at + 0.5F) / side.scale - 0.5F;
  const float shift = from / 2 * (1 - to / (side.scale * from));
  return static_cast<float>(shift + (at + 0.5) / side.scale - 0.5);  // it takes f64 for this one
}

Shape nearest_pixels(const Call& call, const Side& side) {
  const std::string rounding = call.text("nearest_mode", "round_prefer_floor");
  const std::string coordinates = coordinates_of(call);
  Shape pixels;
  for (int64_t pixel = 0; pixel < side.to; ++pixel) {
    const float origin = origin_of(coordinates, side, pixel);
    const float nearest = rounding == "floor"               ? std::floor(origin)
                          : rounding == "ceil"              ? std::ceil(origin)
                          : rounding == "round_prefer_ceil" ? std::floor(origin + 0.5F)
                                                            : std::ceil(origin - 0.5F);
    pixels.push_back(std::clamp<int64_t>(static_cast<int64_t>(nearest), 0, side.from - 1));
  }
  return pixels;
}

/// Of a pixel that far away.
double weight_at(double distance, bool is_cubic, double a) {
  const double d = std::abs(distance);
  if (!is_cubic) return std::max(1 - d, 0.0);
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? (((d - 5) * d + 8) * d - 4) * a : 0;
}

Value blended(const Call& call, const Value& x, const Side& side) {
  const bool is_cubic = call.text("mode", "") == "cubic";
  const double steepness = call.real("cubic_coeff_a", -0.75);
  const bool keeps_inside = call.integer("exclude_outside", 0) != 0;
  const std::string coordinates = coordinates_of(call);
  const double narrowing = call.integer("antialias", 0) != 0 ? std::min(side.scale, 1.0F) : 1;
  const auto half = static_cast<int64_t>(std::ceil((is_cubic ? 2 : 1) / narrowing));
  Shape pixels;
  std::vector<double> weights;
  for (int64_t pixel = 0; pixel < side.to; ++pixel) {
    const double origin = origin_of(coordinates, side, pixel);
    const int64_t first = static_cast<int64_t>(std::floor(origin)) - half + 1;
    for (int64_t old = first; old < first + 2 * half; ++old) {
      pixels.push_back(std::clamp<int64_t>(old, 0, side.from - 1));
      const double weight =
          weight_at((static_cast<double>(old) - origin) * narrowing, is_cubic, steepness);
      weights.push_back(keeps_inside && old != pixels.back() ? 0 : weight);
    }
    const auto own = weights.end() - static_cast<ptrdiff_t>(2 * half);
    const double total = std::accumulate(own, weights.end(), 0.0);
    std::transform(own, weights.end(), own,
                   [&](double weight) { return total != 0 ? weight / total : 0; });
  }
  const Shape table{side.to, 2 * half};
  const Value taps = take(x, call.constant(Known::of(DType::i32, table, pixels)), side.axis);
  const Value factors = call.constant(Known::of(x.dtype(), table, weights))
                            .padded_to(x.rank() + 1 - static_cast<size_t>(side.axis));
  return reduce("sum", taps * factors, {side.axis + 1}).squeezed(side.axis + 1);
}

/// With one of gpud's ops, where that means the same.
std::optional<Value> resized_at_once(const Call& call, const std::vector<Side>& sides,
                                     const Shape& shape) {
  const Value& x = call[0];
  const std::string mode = call.text("mode", "nearest");
  const std::string coordinates = coordinates_of(call);
  const bool aligns_corners = coordinates == "align_corners";
  const auto suits = [&](const Side& side) {
    if (side.axis + 2 < static_cast<int64_t>(x.rank()) || side.to <= 1) return false;
    if (mode != "nearest")
      return aligns_corners ||
             side.scale == static_cast<float>(side.to) / static_cast<float>(side.from);
    const Shape pixels = nearest_pixels(call, side);
    int64_t pixel = 0;
    return std::all_of(pixels.begin(), pixels.end(),
                       [&](int64_t old) { return old == pixel++ * side.from / side.to; });
  };
  const bool is_plain =
      mode == "linear" && call.integer("antialias", 0) == 0 &&
      (aligns_corners || coordinates == "half_pixel" || coordinates == "pytorch_half_pixel");
  if (x.rank() < 2 || (mode != "nearest" && !is_plain) ||
      !std::all_of(sides.begin(), sides.end(), suits))
    return std::nullopt;
  const Attribute target("size", Shape(shape.end() - 2, shape.end()));
  if (mode == "nearest") return compute("upsample_nearest2d", {x}, {target});
  return compute("upsample_bilinear2d", {x}, {target, {"align_corners", aligns_corners}});
}

Value resize(const Call& call) {
  const std::vector<Side> sides = sides_for(call);
  if (sides.empty()) return call[0];
  Shape shape = call[0].shape();
  for (const Side& side : sides) shape[static_cast<size_t>(side.axis)] = side.to;
  if (count_of(shape) == 0) return call[0].like(0).broadcast(shape);
  if (std::optional<Value> result = resized_at_once(call, sides, shape)) return *result;
  const bool is_nearest = call.text("mode", "nearest") == "nearest";
  Value x = is_nearest ? call[0] : call[0].widened();
  for (const Side& side : sides) {
    x = is_nearest
            ? take(x, call.constant(Known::of(DType::i32, {side.to}, nearest_pixels(call, side))),
                   side.axis)
            : blended(call, x, side);
  }
  return x;
}

const char* objection_to_resizing(const Model& model, const Node& node) {
  if (node.version < 11) return "it is of opset 10";
  const NodeAttribute* mode = node.find("mode");
  const bool blends = mode != nullptr && mode->texts.at(0) != "nearest";
  return blends && !is_float(model.values[node.inputs[0]].dtype.value()) ? "it blends integers"
                                                                         : nullptr;
}

Value sample_grid(const Call& call) {
  const std::string mode = call.text("mode", "linear");
  const std::string padding = call.text("padding_mode", "zeros");
  return compute("grid_sample", call.inputs(),
                 {{"interpolation_mode", mode == "nearest"                         ? 1
                                         : mode.find("cubic") != std::string::npos ? 2
                                                                                   : 0},
                  {"padding_mode", padding == "zeros"    ? 0
                                   : padding == "border" ? 1
                                                         : 2},
                  {"align_corners", call.integer("align_corners", 0)}});
}

const char* lacks_two_sides(const Model& model, const Node& node) {
  const auto has_two = [&](ValueId id) { return model.values[id].shape.size() == 4; };
  return std::any_of(node.inputs.begin(), node.inputs.end(), has_two)
             ? nullptr
             : "its images may not have two sides";
}

}  // namespace

Translations resizing_ops() {
  return {
      {"Resize",
       "antialias axes cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic "
       "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_"
       "corners|asymmetric|tf_half_pixel_for_nn "
       "keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
       "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil",
       resize, objection_to_resizing},
      {"GridSample",
       "align_corners mode=linear|bilinear|nearest|cubic|bicubic "
       "padding_mode=zeros|border|reflection",
       sample_grid, lacks_two_sides}};
}

}  // namespace gpud::onnx
