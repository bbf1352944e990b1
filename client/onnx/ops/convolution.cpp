#include "ops/windows.hpp"

namespace gpud::onnx {
namespace {

Shape sides_of(const Value& x) {
  if (x.rank() < 3) refuse("shape " + text_of(x.shape()) + " has no axis after the channels");
  return {x.shape().begin() + 2, x.shape().end()};
}

std::string op_for(const char* name, const Value& images) {
  return name + std::to_string(images.rank() - 2) + 'd';
}

Value convolve_transposed(const Call& call) {
  const Value& images = call[0];
  Windows windows(call, images, sides_of(call[1]));
  const size_t sides = windows.size.size();
  const Shape extra = call.integers("output_padding", Shape(sides));
  const Shape wanted = call.integers("output_shape");
  if (extra.size() != sides || (!wanted.empty() && wanted.size() < sides))
    refuse("its lists differ in length");
  const std::string padding = call.text("auto_pad", "NOTSET");
  bool is_usual = true;
  for (size_t side = 0; side < sides; ++side) {
    const int64_t length = images.shape()[2 + side];
    const int64_t whole = (length - 1) * windows.stride[side] + windows.reach(side) + extra[side];
    if (!wanted.empty() || padding.rfind("SAME", 0) == 0) {
      const int64_t target =
          wanted.empty() ? length * windows.stride[side] : wanted[wanted.size() - sides + side];
      windows.set_padding(side, std::max<int64_t>(whole - target, 0), padding == "SAME_UPPER");
      if (!wanted.empty()) windows.after[side] = whole - target - windows.before[side];
    }
    is_usual = is_usual && windows.before[side] == windows.after[side] &&
               extra[side] < windows.stride[side];
  }
  std::vector<Attribute> attributes{{"stride", windows.stride},
                                    {"dilation", windows.dilation},
                                    {"groups", call.integer("group", 1)}};
  const std::string op = op_for("conv_transpose", images);
  if (is_usual) {
    attributes.insert(attributes.end(), {{"padding", windows.before}, {"output_padding", extra}});
    return compute(op, call.has(2) ? call.inputs() : Values{images, call[1]}, attributes);
  }
  for (size_t side = 0; side < sides; ++side) {
    windows.before[side] = -windows.before[side];
    windows.after[side] = extra[side] - windows.after[side];
  }
  Value sums = pad(compute(op, {images, call[1]}, attributes), windows.before, windows.after,
                   images.like(0));
  if (!call.has(2)) return sums;
  require_shape("bias", call[2], {sums.extent(1)});
  return sums + call[2].padded_to(1 + sides);
}

}  // namespace

Windows::Windows(const Call& call, const Value& images, Shape sizes) : size(std::move(sizes)) {
  const Shape lengths = sides_of(images);
  const size_t sides = lengths.size();
  stride = call.integers("strides", Shape(sides, 1));
  dilation = call.integers("dilations", Shape(sides, 1));
  const std::string padding = call.text("auto_pad", "NOTSET");
  const Shape widths =
      padding == "NOTSET" ? call.integers("pads", Shape(2 * sides)) : Shape(2 * sides);
  const auto suits = [](const Shape& list, size_t length, int64_t least) {
    return list.size() == length && std::all_of(list.begin(), list.end(), [&](int64_t item) {
             return item >= least && item <= INT32_MAX;
           });
  };
  if (size != call.integers("kernel_shape", size))
    refuse("its kernel_shape is not its weight's, " + text_of(size));
  if (!suits(size, sides, 1) || !suits(stride, sides, 1) || !suits(dilation, sides, 1) ||
      !suits(widths, 2 * sides, 0))
    refuse("its windows do not suit shape " + text_of(images.shape()));
  before.assign(widths.begin(), widths.begin() + static_cast<ptrdiff_t>(sides));
  after.assign(widths.begin() + static_cast<ptrdiff_t>(sides), widths.end());
  for (size_t side = 0; side < sides && padding.rfind("SAME", 0) == 0; ++side) {
    const int64_t covered = (lengths[side] - 1) / stride[side] * stride[side] + reach(side);
    set_padding(side, std::max<int64_t>(covered - lengths[side], 0), padding == "SAME_UPPER");
  }
}

Value convolve(const Call& call, const Value& images, const Value& weight,
               const std::optional<Value>& bias) {
  const Windows windows(call, images, sides_of(weight));
  std::vector<Attribute> attributes{{"stride", windows.stride},
                                    {"dilation", windows.dilation},
                                    {"groups", call.integer("group", 1)}};
  Values inputs{images, weight};
  if (bias) inputs.push_back(*bias);
  if (call.text("auto_pad", "") == "SAME_UPPER") {
    attributes.emplace_back("same", true);
  } else if (windows.before == windows.after) {
    attributes.emplace_back("padding", windows.before);
  } else {
    inputs[0] = pad(images, windows.before, windows.after, images.like(0));
  }
  return compute(op_for("conv", images), inputs, attributes);
}

const char* has_too_many_sides(const Model& model, const Node& node) {
  const auto is_too_many = [&](ValueId id) {
    return id != no_value && model.values[id].shape.size() > 5;
  };
  return std::any_of(node.inputs.begin(), node.inputs.end(), is_too_many)
             ? "it has more than three sides"
             : nullptr;
}

Translations convolution_ops() {
  return {{"Conv", GPUD_WINDOW_ATTRIBUTES " group",
           [](const Call& call) {
             return convolve(call, call[0], call[1],
                             call.has(2) ? std::optional(call[2]) : std::nullopt);
           },
           has_too_many_sides},
          {"ConvTranspose", GPUD_WINDOW_ATTRIBUTES " group output_padding output_shape",
           convolve_transposed, has_too_many_sides}};
}

}  // namespace gpud::onnx
