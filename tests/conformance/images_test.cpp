// Convolutions, pools and resizing.

#include <cmath>

#include "conformance/checks.hpp"
#include "conformance/convolution_checks.hpp"

namespace gpud::test {
namespace {

Call convolve(Rig& rig, const Shape& x, const Shape& weight, std::vector<Attribute> attributes) {
  return {weight.size() == 3 ? "conv1d" : "conv2d",
          {rig.random_array(DType::f32, x), rig.random_array(DType::f32, weight),
           rig.random_array(DType::f32, {weight[0]})},
          std::move(attributes)};
}

Shape random_sides(Rig& rig, size_t sides, int64_t least, int64_t most) {
  Shape values(sides);
  for (int64_t& value : values) value = rig.between(least, most);
  return values;
}

Shape joined(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

TEST_CASE("convolutions take any stride, padding, dilation and groups") {
  FOR_EACH_DEVICE();
  for (int trial = 0; trial < 24; ++trial) {
    const size_t sides = trial % 3 == 0 ? 1 : 2;
    const int64_t groups = rig.between(1, 3);
    const int64_t channels = rig.between(1, 3);
    const Shape leading = trial % 4 == 0 ? Shape{groups * channels} : Shape{2, groups * channels};
    Call call =
        convolve(rig, joined(leading, random_sides(rig, sides, 5, 9)),
                 joined({groups * rig.between(1, 3), channels}, random_sides(rig, sides, 1, 3)),
                 {{"stride", random_sides(rig, sides, 1, 3)},
                  {"padding", random_sides(rig, sides, 0, 3)},
                  {"dilation", random_sides(rig, sides, 1, 2)},
                  {"groups", groups}});
    if (trial % 2 == 0) call.inputs.pop_back();
    check_call(rig, call, rig.any_layout());
  }
}

TEST_CASE("convolutions with many outputs are right at the edges of their tiles", "[kernels]") {
  FOR_EACH_DEVICE();
  check_convolutions(rig, DType::f32);
}

TEST_CASE("'same' keeps a pixel for each stride, with any odd padding after") {
  FOR_EACH_DEVICE();
  for (const int64_t stride : {1, 2, 5}) {
    check_call(rig,
               convolve(rig, {2, 3, 7, 8}, {2, 3, 2, 4}, {{"same", true}, {"stride", stride}}));
    const Array x = rig.random_array(DType::f32, {3, 11});
    check_call(rig, {"avg_pool1d", {x}, {{"same", true}, {"kernel_size", 4}, {"stride", stride}}});
  }
  check_refused(rig, convolve(rig, {1, 4}, {1, 1, 3}, {{"same", true}, {"padding", 1}}),
                "not both");
}

TEST_CASE("depthwise convolutions and pools take large images", "[kernels]") {
  FOR_EACH_DEVICE();
  const Shape shape = needs_gpu() ? Shape{2, 40, 61, 113} : Shape{1, 3, 7, 530};
  for (const int64_t stride : {1, 2}) {
    check_call(rig, convolve(rig, shape, {shape[1], 1, 3, 3},
                             {{"groups", shape[1]}, {"padding", 1}, {"stride", stride}}));
  }
  check_call(rig, {"max_pool2d", {rig.random_array(DType::f16, shape)}, {{"kernel_size", 2}}});
  check_call(rig, convolve(rig, {2, 90}, {2, 1, 70}, {{"groups", 2}, {"padding", 9}}));
}

// The CPU folds these with an image in each lane of its vectors.
TEST_CASE("depthwise convolutions and pools take many narrow images") {
  FOR_EACH_DEVICE();
  for (int trial = 0; trial < (rig.device.kind == "cpu" ? 30 : 1); ++trial) {
    const size_t sides = trial % 5 == 4 ? 1 : 2;
    const int64_t many = rig.between(16, 35);
    const int64_t groups = trial % 4 == 3 ? 2 : many;
    const int64_t outputs = trial % 4 == 3 ? 2 * many : many;
    const Shape x = joined({2, groups}, random_sides(rig, sides, 7, trial % 10 == 1 ? 50 : 12));
    const Attribute stride{"stride", random_sides(rig, sides, 1, 3)};
    const Call call = convolve(rig, x, joined({outputs, 1}, random_sides(rig, sides, 1, 4)),
                               {stride,
                                {"padding", random_sides(rig, sides, 0, 4)},
                                {"dilation", random_sides(rig, sides, 1, 2)},
                                {"groups", groups}});
    check_call(rig, call, trial % 3 == 2 ? rig.any_layout() : Layout::contiguous);
    Array image = call.inputs[0];
    image.values[9] = NAN;
    check_call(rig,
               {std::string(trial % 2 == 0 ? "max" : "avg") + (sides == 1 ? "_pool1d" : "_pool2d"),
                {image},
                {stride, {"kernel_size", 3}, {"padding", 1}, {"ceil_mode", trial % 3 == 0}}});
  }
}

TEST_CASE("convolutions take pointwise, whole and empty kernels") {
  FOR_EACH_DEVICE();
  check_call(rig, convolve(rig, {2, 5, 4, 3}, {7, 5, 1, 1}, {}));
  check_call(rig, convolve(rig, {2, 5, 4, 3}, {7, 5, 4, 3}, {}));
  check_call(rig, convolve(rig, {2, 5, 4, 3}, {5, 1, 3, 3}, {{"groups", 5}, {"padding", 1}}));
  check_call(rig, convolve(rig, {2, 0, 4}, {3, 0, 2}, {}));
  check_call(rig, convolve(rig, {2, 3, 4}, {0, 3, 2}, {}));
}

TEST_CASE("a convolution promotes its inputs, and rounds once") {
  FOR_EACH_DEVICE();
  Call call = convolve(rig, {2, 9, 7, 6}, {3, 9, 3, 3}, {{"padding", 1}});
  for (Array& input : call.inputs) input = converted(input, DType::f16);
  call.inputs[0] = rig.random_array(DType::u8, call.inputs[0].shape);
  check_call(rig, call);
}

TEST_CASE("pools take any window") {
  FOR_EACH_DEVICE();
  for (int trial = 0; trial < 24; ++trial) {
    const size_t sides = trial % 3 == 0 ? 1 : 2;
    const Shape size = random_sides(rig, sides, 1, 4);
    Shape padding = size;
    for (int64_t& width : padding) width = rig.between(0, width / 2);
    // Negative, so that a maximum which counts the padding as 0 shows.
    Array x = rig.random_array(DType::f32, joined(trial % 4 == 0 ? Shape{3} : Shape{2, 3},
                                                  random_sides(rig, sides, 7, 9)));
    for (Real& value : x.values) value = -std::abs(value);
    Call call{
        core::text("avg_pool", sides, 'd'), {x}, {{"kernel_size", size}, {"padding", padding}}};
    if (trial % 2 == 0) call.attributes.emplace_back("stride", random_sides(rig, sides, 1, 3));
    call.attributes.emplace_back("ceil_mode", rig.between(0, 1));
    call.attributes.emplace_back("count_include_pad", rig.between(0, 1));
    check_call(rig, call, rig.any_layout());
    call.op = core::text("max_pool", sides, 'd');
    call.attributes.back() = Attribute("dilation", random_sides(rig, sides, 1, 2));
    check_call(rig, call, rig.any_layout());
  }
}

TEST_CASE("pools are right at the ends of a dtype's range") {
  FOR_EACH_DEVICE();
  const std::vector<Attribute> window{{"kernel_size", 3}, {"padding", 1}};
  for (const DType dtype : rig.sampled_dtypes()) {
    const Line lowest(33, convert_value(dtype == DType::i8 ? -128 : -INFINITY, DType::f64, dtype));
    check_call(rig, {"max_pool1d", {{dtype, {3, 1, 11}, lowest}}, window});
  }
  check_call(rig, {"avg_pool1d", {{DType::f16, {3, 1, 11}, Line(33, 65504)}}, window});
}

TEST_CASE("resizing grows and shrinks, with any leading axes") {
  FOR_EACH_DEVICE();
  for (const auto& [shape, size] : {std::pair<Shape, Shape>{{5, 7}, {10, 14}},
                                    {{3, 5, 7}, {5, 7}},
                                    {{3, 23, 31}, {7, 10}},
                                    {{2, 47, 61}, {9, 7}},
                                    {{3, 5, 7}, {1}},
                                    {{3, 1, 1}, {4, 3}},
                                    {{2, 1, 2, 3, 6, 49}, {13, 21}}}) {
    const Array x = rig.random_array(DType::f32, shape);
    check_call(rig, {"upsample_nearest2d", {x}, {{"size", size}}});
    for (const bool aligned : {false, true}) {
      for (const char* op : {"upsample_bilinear2d", "upsample_bicubic2d"}) {
        for (const bool antialias : {false, true})
          check_call(
              rig,
              {op, {x}, {{"size", size}, {"align_corners", aligned}, {"antialias", antialias}}});
      }
    }
  }
}

TEST_CASE("images may be larger than a binding", "[long]") {
  FOR_EACH_DEVICE();
  const Shape shape{1, 2, 131, 151};
  const Array x = rig.random_array(DType::f32, shape);
  check_call(rig, convolve(rig, shape, {2, 2, 3, 3}, {{"padding", 1}}));
  check_call(rig, convolve(rig, {1, 300, 4, 4}, {11, 300, 3, 3}, {}));
  check_call(rig, {"max_pool2d", {x}, {{"kernel_size", 3}, {"stride", 2}, {"padding", 1}}});
  check_call(rig, {"avg_pool2d", {x}, {{"kernel_size", Shape{131, 151}}}});
  check_call(rig, {"upsample_nearest2d", {x}, {{"size", Shape{140, 123}}}});
  check_call(rig, {"upsample_bilinear2d", {x}, {{"size", Shape{140, 123}}}});
}

TEST_CASE("image ops refuse windows and shapes that do not fit") {
  FOR_EACH_DEVICE();
  check_refused(rig, convolve(rig, {4, 4}, {1, 1, 2, 2}, {}), "takes 4 dimensions, or 3");
  check_refused(rig, convolve(rig, {3, 4}, {2, 2, 1}, {}), "does not suit 3 channels in 1 group");
  check_refused(rig, convolve(rig, {4, 4}, {3, 2, 1}, {{"groups", 2}}), "4 channels in 2 groups");
  check_refused(rig, convolve(rig, {1, 4}, {1, 1, 3}, {{"dilation", 2}}), "does not fit shape");
  check_refused(rig, convolve(rig, {1, 4}, {1, 1, 3}, {{"stride", 0}}), "'stride' takes one value");
  const Array x = rig.random_array(DType::f32, {1, 4, 4});
  check_refused(rig, {"conv1d", {x, x, x}, {}}, "the bias needs shape [1]");
  check_refused(rig, {"max_pool2d", {x}, {}}, "needs a 'kernel_size' attribute");
  check_refused(rig, {"avg_pool2d", {x}, {{"kernel_size", 3}, {"padding", 2}}}, "more than half");
  check_refused(rig, {"upsample_nearest2d", {x}, {{"size", 0}}}, "from 1 to 1048576");
  check_refused(rig, {"upsample_bilinear2d", {{DType::f32, {0, 3}, {}}}, {{"size", 2}}},
                "a height and a width that are not 0");
}

}  // namespace
}  // namespace gpud::test
