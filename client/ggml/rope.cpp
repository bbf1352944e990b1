// Rotary embedding, with one position for each token or with four.

#include <algorithm>
#include <array>
#include <cmath>

#include "nodes.hpp"

namespace gpud::ggml {
namespace {

/// Multimodal rope has a position in time, in height, in width, and a spare one.
constexpr size_t coordinate_count = 4;

constexpr int sectioned = GGML_ROPE_TYPE_MROPE;
constexpr int interleaved_sections = GGML_ROPE_TYPE_IMROPE;
constexpr int vision = GGML_ROPE_TYPE_VISION;

/// The angle of a pair at position 1. With YaRN, slow pairs are scaled and fast ones are not.
class Frequencies {
 public:
  explicit Frequencies(const NodeReader& node)
      : length_(node.integer(1)),
        base_(node.real(5)),
        scale_(node.real(6)),
        extrapolation_(node.real(7)) {
    const int trained_length = node.integer(4);
    const float fast_turns = node.real(9);
    const float slow_turns = node.real(10);
    if (extrapolation_ != 0)
      api().yarn_ramp(length_, trained_length, base_, fast_turns, slow_turns, ramp_.data());
  }

  /// Each `step` lowers it by one ratio. Only in vision rope is that not the pair's own number.
  float of(int pair, int step) const {
    const double along = (pair - double{ramp_[0]}) / std::max(ramp_[1] - ramp_[0], 0.001F);
    const double unscaled = extrapolation_ * (1 - std::clamp(along, 0.0, 1.0));
    return static_cast<float>(std::pow(double{base_}, -2.0 * step / length_) *
                              (scale_ + (1 - scale_) * unscaled));
  }

 private:
  int length_;
  float base_;
  double scale_, extrapolation_;
  std::array<float, 2> ramp_{};
};

Tensor with_factors(const NodeReader& node, const Tensor& of_pairs, int pairs) {
  return node.source(2) ? of_pairs / node.single(2).reshape({-1}).slice(0, 0, pairs) : of_pairs;
}

Tensor turned_by_position(const NodeReader& node, const Tensor& x, int pairs, bool are_neighbours) {
  const Frequencies frequencies(node);
  std::vector<float> table(static_cast<size_t>(pairs));
  for (int pair = 0; pair < pairs; ++pair) table[pair] = frequencies.of(pair, pair);
  const Tensor positions = node.input(1).squeeze(0).permute({0, 2, 1});
  return gpud::apply("rotary_embedding",
                     {x, positions, with_factors(node, node.tensors.table(table), pairs)},
                     {{"interleaved", are_neighbours}, {"rotary_dim", 2 * pairs}});
}

/// For each coordinate, the frequency of each pair that turns by it, and 0 for the others.
std::array<std::vector<float>, coordinate_count> tables_of(const NodeReader& node, int pairs,
                                                           int mode) {
  std::array<int, coordinate_count> sizes{};
  std::array<int, coordinate_count + 1> starts{};
  for (size_t i = 0; i < coordinate_count; ++i) {
    sizes[i] = node.integer(11 + i);
    require(sizes[i] >= 0 && sizes[i] <= node.self->ne[0], "such sections");
    starts[i + 1] = starts[i] + sizes[i];
  }
  require(starts.back() > 0 && (mode != vision || sizes[0] > 0), "such sections");

  const Frequencies frequencies(node);
  std::array<std::vector<float>, coordinate_count> tables;
  tables.fill(std::vector<float>(static_cast<size_t>(pairs)));
  for (int pair = 0; pair < pairs; ++pair) {
    const int place = pair % starts.back();
    auto coordinate = std::upper_bound(starts.begin(), starts.end(), place) - starts.begin() - 1;
    if (mode == interleaved_sections) coordinate = place < 3 * sizes[place % 3] ? place % 3 : 3;
    // ggml does not start afresh in a section that follows an empty one.
    require(mode != vision || coordinate == 0 || sizes[coordinate - 1] > 0, "such sections");
    tables[coordinate][pair] =
        frequencies.of(pair, mode == vision ? place - starts[coordinate] : pair);
  }
  return tables;
}

/// Each pair is a row of its own to gpud's op, and its angle is that row's position.
Tensor turned_by_coordinates(const NodeReader& node, const Tensor& x, int pairs, int mode) {
  const Tensor positions =
      converted(node.input(1), DType::f32).reshape({coordinate_count, -1, 1, 1});
  std::optional<Tensor> angles;
  int64_t coordinate = 0;
  for (const auto& table : tables_of(node, pairs, mode)) {
    const Tensor part = positions.slice(0, coordinate, coordinate + 1) * node.tensors.table(table);
    angles = angles ? *angles + part : part;
    ++coordinate;
  }
  const int64_t* extents = node.self->ne;
  const Tensor in_pairs = x.slice(3, 0, int64_t{2} * pairs)
                              .reshape({extents[3], -1, extents[1], 2, pairs})
                              .permute({0, 1, 2, 4, 3});
  Tensor turned = gpud::apply("rotary_embedding", {in_pairs, with_factors(node, *angles, pairs)})
                      .permute({0, 1, 2, 4, 3})
                      .reshape({extents[3], -1, extents[1], int64_t{2} * pairs});
  if (int64_t{2} * pairs == extents[0]) return turned;
  return gpud::apply("concat", {turned, x.slice(3, int64_t{2} * pairs, INT64_MAX)}, {{"axis", 3}});
}

}  // namespace

// llama.cpp asks whether a device can hold rope's factors with a node that turns nothing.
Tensor rotation(const NodeReader& node) {
  const int mode = node.integer(2);
  const bool has_coordinates = mode == sectioned || mode == vision || mode == interleaved_sections;
  require(has_coordinates || mode == 0 || mode == GGML_ROPE_TYPE_NEOX, "this kind of rope");
  const int pairs = mode == vision ? node.integer(1) : node.integer(1) / 2;
  require(pairs >= 0 && pairs <= node.self->ne[0] / 2 &&
              (mode != vision || pairs == node.self->ne[0] / 2),
          "so many pairs");
  const int64_t offset = node.integer(15);
  require(offset >= 0 && offset + int64_t{2} * pairs <= node.self->ne[0], "such an offset");
  const Tensor x = node.single(0);
  const Tensor rest = offset == 0 ? x : x.slice(3, offset, INT64_MAX);
  Tensor result = has_coordinates ? turned_by_coordinates(node, rest, pairs, mode)
                                  : turned_by_position(node, rest, pairs, mode == 0);
  if (offset > 0) result = gpud::apply("concat", {x.slice(3, 0, offset), result}, {{"axis", 3}});

  const float gain = node.real(8) * (node.real(7) == 0 ? 1 : 1 - 0.1F * std::log(node.real(6)));
  if (gain == 1) return result;
  std::vector<float> gains(static_cast<size_t>(node.self->ne[0]), 1);
  std::fill_n(gains.begin() + static_cast<ptrdiff_t>(offset), 2 * pairs, gain);
  return result * node.tensors.table(gains);
}

}  // namespace gpud::ggml
