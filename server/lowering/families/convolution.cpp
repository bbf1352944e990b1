// A convolution is a Window, or else a matmul of each group's weights with a copy of the windows.

#include "protocol/ops/families/convolution.hpp"

#include "server/lowering/image_windows.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/pieces.hpp"
#include "server/lowering/products.hpp"
#include "server/lowering/reducing.hpp"
#include "server/lowering/rounding.hpp"
#include "server/lowering/split_sums.hpp"

namespace gpud::core::server {
namespace {

constexpr int64_t window_elements_per_piece = int64_t{1} << 23;

/// A group with fewer outputs gains too little by sharing its windows among them.
constexpr int64_t least_shared_outputs = 8;

constexpr int64_t least_part_of_depth = 256;

struct ImageConvolution {
  ImageWindows windows;
  Operand images, weight, output;  // each has four axes
  std::optional<Operand> bias;     // [outputs, 1, 1]
  int64_t groups;
  bool is_fast;

  DType dtype() const { return output.dtype(); }
  Term outputs() const { return weight.shape()[0] / groups; }
  Term channels() const { return weight.shape()[1]; }
  Term depth() const { return channels() * element_count(windows.size); }

  Expression with_bias(const Expression& sums) const {
    return bias ? sums + Expression(*bias).to(dtype()).to(sums.dtype()) : sums;
  }

  /// Whether the images are a matrix as they lie, which a device's best matmul takes.
  bool is_plain_product() const {
    return depth() == channels() && windows.stride == Dims{1, 1} &&
           element_count(windows.count) == images.shape()[2] * images.shape()[3];
  }

  bool has_channels_last() const {
    return images.dtype() == dtype() && has_aligned_rows(images.view, 1);
  }

  /// Matrix units then get eight channels in a load, which pays for a copy of the images if each
  /// element is used often.
  bool gains_by_channels_last() const {
    constexpr int64_t least_uses = 1024;
    const Term uses = outputs() * element_count(windows.size) / element_count(windows.stride);
    return groups == 1 && channels() % Window::long_run == 0 && !may_overlap_itself(images.view) &&
           (uses >= least_uses || has_channels_last());
  }

  /// Nothing if a copy of the windows is the better way.
  std::optional<Window> choose_task(const Builder& builder) const {
    const Limits& limits = builder.limits();
    if (accumulator_of(dtype()) != DType::f32 || !windows.suit_a_task(images, channels(), limits))
      return std::nullopt;
    if (outputs() < least_shared_outputs) return Window{Window::Fold::products};
    if (!limits.has_window_tiles) return std::nullopt;
    const Term pixels = element_count(windows.count);
    if (is_plain_product() && !limits.folds_epilogues && pixels % 8 == 0) return std::nullopt;
    if (dtype() == DType::f16 && !limits.portable_dtypes.contains(dtype())) {
      const KernelNumber kernel = builder.kernel_for({Workload::Kind::convolution, dtype()}).number;
      return Window{.fold = Window::Fold::tiled_products,
                    .kernel = kernel,
                    .packed_channels = kernel != 0 && gains_by_channels_last() ? Window::long_run
                                                                               : Window::short_run};
    }
    // Only a matmul brings these to matrix units.
    if (dtype() == DType::bf16 && has_matrix_units(builder, dtype())) return std::nullopt;
    if (is_fast && has_matrix_units(builder, DType::f16)) return std::nullopt;
    return Window{Window::Fold::tiled_products};
  }

  /// Few tiles are given parts of the channels, as if those were groups.
  int64_t parts_for(const Window& kind, const Limits& limits) const {
    if (kind.fold != Window::Fold::tiled_products || groups > 1 ||
        channels() % kind.packed_channels != 0) {
      return 1;
    }
    const Term pixels = output.shape()[0] * element_count(windows.count);
    const int64_t unit = kind.packed_channels * element_count(windows.size).pinned();
    constexpr int64_t usual_tile_side = 128;
    const Term groups_for_all =
        divide_up(pixels, usual_tile_side) * divide_up(outputs(), usual_tile_side);
    const Term runs = channels() / kind.packed_channels;
    return equal_parts(
        runs, parts_to_fill(limits, groups_for_all, 2, runs, divide_up(least_part_of_depth, unit)));
  }

  /// `weights` are [groups, outputs, channels, height, width].
  Operand weights_for(Builder& builder, const Window& kind, const Operand& weights) const {
    if (kind.kernel != 0) return in_runs(builder, weights, kind.packed_channels);
    const bool suits = weight.dtype() == dtype() && is_contiguous(weight.view);
    return suits ? weights : builder.store(Expression(weights).to(dtype()));
  }

  Operand images_for(Builder& builder, const Window& kind) const {
    const bool lies_well = kind.packed_channels == Window::short_run || has_channels_last();
    if (lies_well) return images.dtype() == dtype() ? images : builder.copy_of(images, dtype());
    const Operand copy = builder.store(Expression(images.with_axis_last(1)).to(dtype()));
    return copy.with_axis_moved(3, 1);
  }

  Operand in_runs(Builder& builder, const Operand& weights, int64_t width) const {
    const Extents& shape = weights.shape();
    const Term whole = shape[2] / width;
    const Term rest = shape[2] % width;
    const Term runs = divide_up(shape[2], width);
    const Operand packed =
        builder.temporary(dtype(), {shape[0], shape[1], runs, shape[3], shape[4], width});
    builder.assign(packed.part(2, 0, whole), weights.split(2, whole, width).with_axis_last(3));
    if (rest > 0) {
      const Operand last = packed.part(2, whole, 1);
      builder.assign(last.part(5, 0, rest),
                     weights.part(2, whole * width, rest).with_axis_last(2).expanded(2));
      builder.zero(last.part(5, rest, width - rest));
    }
    return builder.reshaped(packed, {shape[0], shape[1], 1, 1, runs * shape[3] * shape[4] * width});
  }

  void fold_in_place(Builder& builder, const Window& kind) const {
    const int64_t parts = parts_for(kind, builder.limits());
    const Operand grouped = images_for(builder, kind).split(1, groups * parts, channels() / parts);
    const Operand weights =
        weights_for(builder, kind,
                    parts == 1 ? weight.split(0, groups, outputs())
                               : weight.split(1, parts, channels() / parts).with_axis_moved(1, 0));
    Extents shape = output.shape();
    shape.insert(0, parts);
    const Operand sums = builder.temporary(DType::f32, shape);
    const Operand by_part = sums.with_axis_moved(1, 0);
    windows.fold(
        builder, kind,
        parts > 1 ? by_part : builder.reshaped(sums, output.shape()).split(1, groups, outputs()),
        grouped, weights);
    const Operand total =
        parts > 1 ? reduce(builder, Op::sum, DType::f32, sums, AxisSet::only(0)) : sums;
    builder.assign(output, with_bias(builder.reshaped(total, output.shape())));
  }

  void multiply_copies(Builder& builder) const {
    const Operand all = windows.view_of(builder, images, {false, dtype()});
    const Operand weights = builder.reshaped(weight, {groups, outputs(), depth()});
    Extents pixels = output.shape();
    pixels.erase(1);
    const Term cost = is_plain_product() ? Term(1) : groups * depth();
    in_pieces(builder, pixels, cost, window_elements_per_piece, [&](const Piece& piece) {
      const auto part = [&](const Operand& x) {
        return x.part(0, piece.first[0], piece.count[0])
            .part(2, piece.first[1], piece.count[1])
            .part(3, piece.first[2], piece.count[2]);
      };
      const Term count = piece.count[1] * piece.count[2];
      const Operand columns = builder.reshaped(part(all).with_axis_last(2).with_axis_last(2),
                                               {piece.count[0], groups, depth(), count});
      const Operand target = part(output);
      const Extents shape{piece.count[0], groups, outputs(), count};
      const std::optional<Layout> flat = bias ? std::nullopt : reshape(target.view, shape);
      const Operand sums =
          flat ? target.with(*flat) : builder.temporary(accumulator_of(dtype()), shape);
      multiply(builder, sums, weights, columns, dtype(), is_fast);
      if (!flat) builder.assign(target, with_bias(builder.reshaped(sums, target.shape())));
    });
  }
};

}  // namespace

void lower_convolution(Builder& builder, const Call& call) {
  const ImageWindows windows(families::Convolution::windows(call.given()));
  ImageConvolution convolution{.windows = windows,
                               .images = windows.as_images(call.tensor(0)),
                               .weight = windows.as_images(call.tensor(1)),
                               .output = windows.as_images(call.output),
                               .groups = call.attributes->integer(AttributeKey::groups, 1),
                               .is_fast = call.attributes->flag(AttributeKey::fast)};
  if (call.inputs.size() > 2) convolution.bias = call.tensor(2).expanded(1).expanded(1);
  if (const std::optional<Window> kind = convolution.choose_task(builder)) {
    convolution.fold_in_place(builder, *kind);
  } else {
    convolution.multiply_copies(builder);
  }
}

}  // namespace gpud::core::server
