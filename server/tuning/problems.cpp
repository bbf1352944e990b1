#include "server/tuning/problems.hpp"

#include <bit>
#include <cmath>

namespace gpud::core::server {
namespace {

const Attributes fast{{{AttributeKey::fast, {1}}}};

}  // namespace

Problem Problems::timed() {
  const double most = std::cbrt(runner_.limits.rates.flops * 0.01);
  const auto side =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::clamp(most, 256.0, 4096.0))));
  if (workload_.kind == Workload::Kind::attention) {
    const Dims shape{side / 128, side / 2, 128};
    return {{random(shape), random(shape), random(shape)}, {}, 2 * shape[1]};
  }
  if (workload_.kind == Workload::Kind::convolution) {
    constexpr int64_t channels = 256;
    return {{random({side / 128, channels, 28, 28}), random({channels, channels, 3, 3})},
            {{{AttributeKey::padding, {1}}}},
            channels * 9};
  }
  if (workload_.kind == Workload::Kind::block_matmul) return quantized(32, side, side);
  const int64_t extent =
      workload_.kind == Workload::Kind::large_matmul ? side : std::max<int64_t>(side / 4, 128);
  return {{random({extent, extent}), random({extent, extent})}, {}, extent};
}

std::vector<Problem> Problems::odd() {
  if (workload_.kind == Workload::Kind::attention) return odd_attention();
  if (workload_.kind == Workload::Kind::block_matmul)
    return {quantized(9, 139, 1120), quantized(27, 139, 416), quantized(50, 139, 416)};
  return workload_.kind == Workload::Kind::convolution ? odd_convolutions() : odd_matmuls();
}

std::vector<Problem> Problems::odd_matmuls() {
  const auto matrix = [&](int64_t rows, int64_t columns, bool is_transposed) {
    const Runner::Tensor stored =
        random(is_transposed ? Dims{2, columns, rows} : Dims{2, rows, columns});
    return is_transposed ? stored.with(transposed(stored.view)) : stored;
  };
  std::vector<Problem> problems;
  for (const bool a_transposed : {false, true}) {
    for (const bool b_transposed : {false, true}) {
      Problem& problem = problems.emplace_back();
      problem.inputs = {matrix(267, 555, a_transposed), matrix(555, 277, b_transposed)};
      if (a_transposed && b_transposed) problem.attributes.items = {dtype_attribute(DType::f32)};
    }
  }
  return problems;
}

std::vector<Problem> Problems::odd_attention() {
  const auto heads = [&](const Runner::Tensor& queries, int64_t keys) -> Problem {
    const Dims shape{2, keys, queries.view.shape.back()};
    return {{queries, random(shape), random(shape)}};
  };
  std::vector<Problem> problems(2, heads(random({4, 201, 40}), 333));
  problems[1].attributes.items = {{AttributeKey::is_causal, {1}}, {AttributeKey::offset, {-10}}};

  // As over a model's cache. The few queries have theirs in stripes.
  for (const auto& [queries, keys] : {std::pair{201, 333}, {7, 1111}}) {
    Problem& cached = problems.emplace_back(heads(random({4, queries, 128}, DType::f32), keys));
    cached.inputs.push_back(random({queries, keys}));
    cached.attributes = fast;
  }
  return problems;
}

std::vector<Problem> Problems::odd_convolutions() {
  const Attributes attributes{{{AttributeKey::padding, {1, 2}}, {AttributeKey::stride, {2, 1}}}};
  std::vector<Problem> problems;
  for (const int64_t outputs : {19, 50, 139})
    problems.push_back({{random({3, 21, 17, 13}), random({outputs, 21, 3, 2})}, attributes});
  // Its images are copied with their channels last.
  problems.push_back({{random({2, 96, 11, 13}), random({139, 96, 3, 5})}, attributes});
  return problems;
}

Problem Problems::quantized(int64_t vectors, int64_t rows, int64_t depth) {
  return {{random({vectors, depth}), random_blocks(rows, depth / 32)}, fast, depth};
}

/// From -2 to 2. Each row is a window on one list.
Runner::Tensor Problems::random(const Dims& shape, std::optional<DType> dtype) {
  constexpr int64_t step = 7;
  const int64_t columns = shape.back();
  const int64_t rows = element_count(shape) / columns;
  std::vector<int8_t> values(rows * step + columns);
  for (int8_t& value : values) value = static_cast<int8_t>(static_cast<int>(generator_() % 5) - 2);
  const Runner::Tensor list = runner_.allocate(DType::i8, {std::ssize(values)});
  runner_.upload(list, values.data());

  const Runner::Tensor windows = list.with({DType::i8, 0, {rows, columns}, {step, 1}});
  const DType stored = dtype.value_or(workload_.dtype);
  return runner_.apply(Op::astype, {windows}, {{dtype_attribute(stored)}})
      .with(contiguous_view(stored, shape));
}

/// Of q4_0, with scales of 1 and 2.
Runner::Tensor Problems::random_blocks(int64_t rows, int64_t blocks) {
  constexpr std::array<uint16_t, 2> scales{0x3c00, 0x4000};
  const int64_t units_in_block = size_of(DType::q4_0) / 2;
  std::vector<uint16_t> units(rows * blocks * units_in_block);
  for (int64_t at = 0; uint16_t& unit : units)
    unit = static_cast<uint16_t>(at++ % units_in_block == 0 ? scales.at(generator_() % 2)
                                                            : generator_());
  Runner::Tensor tensor = runner_.allocate(DType::q4_0, {rows, blocks});
  runner_.upload(tensor, units.data());
  return tensor;
}

}  // namespace gpud::core::server
