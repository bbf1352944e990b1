#include "conformance/convolution_checks.hpp"

#include <cmath>

#include "conformance/checks.hpp"

namespace gpud::test {

void check_convolutions(Rig& rig, DType dtype) {
  const auto convolve = [&](const Shape& x, const Shape& weight,
                            std::vector<Attribute> attributes) {
    return Call{weight.size() == 3 ? "conv1d" : "conv2d",
                {rig.random_array(dtype, x), rig.random_array(dtype, weight),
                 rig.random_array(dtype, {weight[0]})},
                std::move(attributes)};
  };
  const std::vector<Attribute> grouped{
      {"groups", 2}, {"stride", Shape{2, 1}}, {"padding", Shape{1, 3}}, {"dilation", Shape{1, 2}}};
  check_call(rig, convolve({3, 22, 9, 7}, {70, 11, 3, 2}, grouped), rig.any_layout());
  check_call(rig, convolve({2, 13, 5, 5}, {130, 13, 1, 1}, {}));

  // So few tiles leave cores idle, unless the channels are split.
  check_call(rig, convolve({1, 192, 17}, {9, 192, 3}, {{"padding", 1}}));

  // Each pixel has so many uses that matrix units get a copy with the channels last.
  check_call(rig, convolve({2, 64, 5, 6}, {130, 64, 3, 3}, {{"padding", 1}}));
  check_call(rig, convolve({1, 32, 3, 2}, {120, 32, 3, 3}, {{"padding", 2}}), rig.any_layout());

  // The channels that fill the last pack must not meet what follows the image.
  Call spoiled = convolve({2, 3, 4, 4}, {8, 3, 3, 3}, {{"padding", 1}});
  spoiled.inputs[0].values[48] = INFINITY;
  check_call(rig, spoiled);

  // Only so many pixels get the larger tiles.
  for (const int64_t outputs : needs_gpu() ? Shape{30, 60, 120} : Shape{})
    check_call(rig, convolve({2, 2, 83, 85}, {outputs, 2, 2, 2}, {{"padding", 1}}));
}

}  // namespace gpud::test
