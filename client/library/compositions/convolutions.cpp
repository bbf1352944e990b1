// Convolutions that are made of the daemon's two, or of a product, and the Fourier transform of
// windows.

#include <algorithm>
#include <cmath>

#include "client/library/compositions/compositions.hpp"
#include "protocol/ops/families/windows.hpp"

namespace gpud::core::client {
namespace {

using families::per_axis;

/// Its table of waves takes 256 MiB.
constexpr int64_t longest_transform = 8192;

/// With a batch axis. Throws unless the weight has as many sides.
Value as_images(const Arguments& given, size_t sides) {
  families::require_images(given[0].shape(), sides);
  if (given[1].rank() != sides + 2)
    fail(ErrorKind::invalid, "the weight needs ", sides + 2, " dimensions, not shape ",
         given[1].shape());
  return given[0].rank() == sides + 1 ? given[0].expanded(0) : given[0];
}

Value padded_along(const Value& x, size_t axis, int64_t before, int64_t after) {
  if (before == 0 && after == 0) return x;
  const Dims none = Dims::filled(x.rank() - axis, 0);
  return apply(
      Op::pad, {x},
      {{AttributeKey::before, none.with(0, before)}, {AttributeKey::after, none.with(0, after)}});
}

// The planes that a window spans become more channels of a 2-d convolution.
Value convolved_in_3d(const Arguments& given) {
  const Value x = as_images(given, 3);
  const Dims weight = given[1].shape();
  const families::Windows<Dims> windows(x.shape(), Dims::from(weight.begin() + 2, 3), {1},
                                        given.attributes);
  const int64_t planes = windows.count[0];
  const Value places = x.counting(planes).expanded(1) * x.number(windows.stride[0]) +
                       x.counting(weight[2]) * x.number(windows.dilation[0]);
  const Value spanned =
      apply(Op::take, {padded_along(x, 2, windows.before[0], windows.after[0]), places},
            {along(2), unchecked()});
  std::vector inputs = given.inputs;
  inputs[0] = spanned.with_axis_moved(2, 1).reshaped(
      {x.extent(0) * planes, x.extent(1) * weight[2], x.extent(3), x.extent(4)});
  inputs[1] = inputs[1].reshaped({weight[0], weight[1] * weight[2], weight[3], weight[4]});
  std::vector<Attribute> attributes = given.attributes.items;
  for (Attribute& attribute : attributes) {
    if (attribute.values.size() == 3) attribute.values.erase(0);
  }
  const Value by_plane =
      apply(Op::conv2d, inputs, attributes)
          .reshaped({x.extent(0), planes, weight[0], windows.count[1], windows.count[2]});
  const Value result = apply(Op::copy, {by_plane.with_axis_moved(1, 2)});
  return given[0].rank() == 4 ? result.squeezed(0) : result;
}

/// Adds up windows that start `stride` apart. They lie along `axis`, and their taps along the next,
/// and those two become one of at least `length`. It adds a window at a time, or the taps that land
/// side by side, whichever takes fewer ops.
Value overlapped(const Value& windows, size_t axis, int64_t stride, int64_t dilation,
                 int64_t length) {
  const int64_t count = windows.extent(axis);
  const int64_t taps = windows.extent(axis + 1);
  if (count == 1) stride = std::min(stride, length);
  const int64_t strides =
      std::max(count + (taps - 1) * dilation / stride, divide_up(length, stride));
  const Value sums =
      windows.zeros(windows.dtype(), windows.shape().with(axis, strides).with(axis + 1, stride));
  Dims shape = sums.shape().with(axis, strides * stride);
  shape.erase(axis + 1);
  Value line = sums.reshaped(shape);
  const int64_t at_once = dilation == 1 ? stride : 1;
  if (count < taps / at_once) {
    for (int64_t window = 0; window < count; ++window) {
      line.sliced(axis, window * stride, window * stride + (taps - 1) * dilation + 1, dilation)
          .add_in_place(
              windows.sliced(axis, window, window + 1).squeezed(static_cast<int64_t>(axis)));
    }
    return line;
  }
  for (int64_t tap = 0; tap < taps; tap += at_once) {
    const Value terms = windows.sliced(axis + 1, tap, tap + at_once);
    const int64_t first = tap * dilation / stride;
    const int64_t phase = tap * dilation % stride;
    sums.sliced(axis, first, first + count)
        .sliced(axis + 1, phase, phase + terms.extent(axis + 1))
        .add_in_place(terms);
  }
  return line;
}

Value overlapped_sums(const Arguments& given) {
  const Value& x = given[0];
  if (x.rank() < 2 || x.extent(x.rank() - 2) == 0 || x.extent(x.rank() - 1) == 0)
    fail(ErrorKind::invalid, "needs windows and their taps, not shape ", x.shape());
  const size_t axis = x.rank() - 2;
  const int64_t stride = per_axis(given.attributes, AttributeKey::stride, 1, Dims{1}, 1)[0];
  const int64_t length = (x.extent(axis) - 1) * stride + x.extent(axis + 1);
  return apply(Op::copy, {overlapped(x, axis, stride, 1, length).sliced(axis, 0, length)});
}

/// A transposed convolution whose strides are 1 is a plain one, with the weights turned about.
Value convolved_backwards(const Arguments& given, Value x, int64_t groups, const Dims& dilation,
                          const Dims& padding, const Dims& extra) {
  const size_t sides = dilation.size();
  Dims shape = given[1].shape();
  Value weight = given[1];
  for (size_t side = 0; side < sides; ++side) {
    const int64_t border = (shape[2 + side] - 1) * dilation[side] - padding[side];
    x = padded_along(x, 2 + side, std::max<int64_t>(border, 0),
                     std::max<int64_t>(border + extra[side], 0));
    x = x.sliced(2 + side, std::max<int64_t>(-border, 0),
                 x.extent(2 + side) + std::min<int64_t>(border + extra[side], 0));
    weight = weight.reversed(2 + side);
  }
  const int64_t channels = shape[0] / groups;
  Dims by_group = shape.with(0, channels);
  by_group.insert(0, groups);
  std::vector inputs = given.inputs;
  inputs[0] = x;
  inputs[1] = weight.reshaped(by_group).with_axis_moved(2, 1).reshaped(
      shape.with(0, groups * shape[1]).with(1, channels));
  const Attributes attributes{
      {{AttributeKey::dilation, dilation},
       {AttributeKey::groups, {groups}},
       {AttributeKey::fast, {given.attributes.flag(AttributeKey::fast) ? 1 : 0}}}};
  return sides == 3 ? convolved_in_3d({inputs, attributes})
                    : apply(sides == 1 ? Op::conv1d : Op::conv2d, inputs, attributes.items);
}

// A product gives each pixel's whole window, and those are added up one side at a time.
template <size_t sides>
Value transposed_convolution(const Arguments& given) {
  const Value x = as_images(given, sides);
  const Dims& image = x.shape();
  const Dims weight = given[1].shape();
  const Attributes& attributes = given.attributes;
  const int64_t groups = attributes.integer(AttributeKey::groups, 1);
  if (groups < 1 || image[1] % groups != 0 || weight[0] != image[1])
    fail(ErrorKind::invalid, "a weight of shape ", weight, " does not suit ", image[1],
         " channels in ", groups, " groups");
  const Dims stride = per_axis(attributes, AttributeKey::stride, sides, Dims{1}, 1);
  const Dims dilation = per_axis(attributes, AttributeKey::dilation, sides, Dims{1}, 1);
  const Dims padding = per_axis(attributes, AttributeKey::padding, sides, Dims{0}, 0);
  const Dims extra = per_axis(attributes, AttributeKey::output_padding, sides, Dims{0}, 0);
  Dims shape{image[0], weight[1] * groups};
  Dims by_tap{image[0] * shape[1]};
  for (size_t side = 0; side < sides; ++side) {
    require_countable(image[2 + side]);
    require_countable(weight[2 + side]);
    shape.push_back((image[2 + side] - 1) * stride[side] + (weight[2 + side] - 1) * dilation[side] +
                    1 - 2 * padding[side] + extra[side]);
    if (std::min({image[2 + side], weight[2 + side], shape.back()}) < 1)
      fail(ErrorKind::invalid, "shape ", image, " and a weight of shape ", weight,
           " leave nothing within padding ", padding);
    if (extra[side] >= std::max(stride[side], dilation[side]))
      fail(ErrorKind::invalid, "'output_padding' must be less than the stride or the dilation");
    by_tap.insert(1 + side, weight[2 + side]);
    by_tap.push_back(image[2 + side]);
  }

  const auto as_given = [&](const Value& y) {
    return given[0].rank() == sides + 1 ? y.squeezed(0) : y;
  };
  if (stride == Dims::filled(sides, 1))
    return as_given(convolved_backwards(given, x, groups, dilation, padding, extra));

  const DType dtype = float_dtype_of(x, given[1]);
  const int64_t channels = image[1] / groups;
  const Value filters =
      given[1].as(dtype).reshaped({groups, channels, element_count(weight.with(0, 1))});
  const Value pixels = x.as(dtype).reshaped(
      {image[0], groups, channels, element_count(image.with(0, 1).with(1, 1))});
  Value y = apply(Op::matmul, {filters.with_axis_moved(2, 1), pixels},
                  {dtype_attribute(accumulator_of(dtype)),
                   {AttributeKey::fast, {attributes.flag(AttributeKey::fast) ? 1 : 0}}})
                .reshaped(by_tap);
  for (size_t side = 0; side < sides; ++side) {
    const int64_t end = padding[side] + shape[2 + side];
    y = overlapped(y.with_axis_moved(1, sides + 1), sides, stride[side], dilation[side], end)
            .sliced(sides, padding[side], end);
  }
  y = y.reshaped(shape);
  if (given.has(2)) {
    if (given[2].shape() != Dims{shape[1]})
      fail(ErrorKind::invalid, "the bias needs shape ", Dims{shape[1]}, ", not ", given[2].shape());
    y = y + given[2].as(y.dtype()).as_column(sides);
  }
  return as_given(apply(Op::astype, {y}, {dtype_attribute(dtype)}));
}

// Each frequency's two waves, times the window, are the filters of a convolution.
Value short_time_transform(const Arguments& given) {
  const int64_t length =
      per_axis(given.attributes, AttributeKey::size, 1, std::nullopt, 1, longest_transform)[0];
  const int64_t hop =
      given.attributes.integer(AttributeKey::stride, std::max<int64_t>(length / 4, 1));
  Value x = given[0];
  if (x.rank() == 0) fail(ErrorKind::invalid, "needs a dimension or more");
  if (given.attributes.flag(AttributeKey::center, true)) {
    const Attributes widths{
        {{AttributeKey::before, {length / 2}}, {AttributeKey::after, {length / 2}}}};
    x = find_composition("reflection_pad")->compose({{x}, widths});
  }
  const int64_t frequencies = length / 2 + 1;
  const Value turns = apply(
      Op::remainder, {x.counting(frequencies).as_column(2) * x.counting(length), x.number(length)});
  const Value angles = turns.as(x.dtype()) * (-2 * M_PI / static_cast<double>(length));
  Value waves = apply(Op::concat, {apply(Op::cos, {angles}), apply(Op::sin, {angles})}, {along(1)});
  if (given.has(1)) {
    const int64_t lacking = given[1].rank() == 1 ? length - given[1].extent(0) : -1;
    if (lacking < 0)
      fail(ErrorKind::invalid, "the window must be a vector of at most ", length, ", not shape ",
           given[1].shape());
    waves = waves * padded_along(given[1], 0, lacking / 2, lacking - lacking / 2);
  }
  Dims shape = x.shape().without_last(1);
  const Value sums = apply(Op::conv1d,
                           {x.reshaped({element_count(shape), 1, x.shape().back()}),
                            waves.reshaped({2 * frequencies, 1, length})},
                           {{AttributeKey::stride, {hop}}});
  Dims::require_rank(shape.size() + 3);
  for (const int64_t extent : {frequencies, int64_t{2}, sums.extent(2)}) shape.push_back(extent);
  return apply(Op::copy,
               {sums.reshaped(shape).with_axis_moved(shape.size() - 1, shape.size() - 2)});
}

}  // namespace

std::vector<Composition> convolution_compositions() {
  constexpr std::string_view of_transposed = "stride padding output_padding dilation groups fast";
  return {
      {"conv3d", 2, "stride padding dilation groups fast same", convolved_in_3d, 1},
      {"conv_transpose1d", 2, of_transposed, transposed_convolution<1>, 1},
      {"conv_transpose2d", 2, of_transposed, transposed_convolution<2>, 1},
      {"conv_transpose3d", 2, of_transposed, transposed_convolution<3>, 1},
      {"overlap_add", 1, "stride", of_floats<overlapped_sums>},
      {"stft", 1, "size stride center", of_floats<short_time_transform>, 1},
  };
}

}  // namespace gpud::core::client
