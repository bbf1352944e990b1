#include "conformance/attention_checks.hpp"

#include <cmath>
#include <span>

#include "reference/blocks.hpp"

namespace gpud::test {
namespace {

constexpr const char* op = "scaled_dot_product_attention";

/// Hides all of the first row, and of each other row the first or the last half.
Array mask_with_gaps(Rig& rig, DType dtype, const Shape& shape) {
  Array mask = rig.random_array(dtype, shape);
  const int64_t keys = shape.back();
  const bool has_one_row = count_of(shape) == keys;
  for (int64_t at = 0; at < count_of(shape); ++at) {
    const int64_t row = at / keys;
    if ((row == 0 && !has_one_row) || (at % keys < keys / 2) == (row % 2 == 1))
      mask.values[at] = dtype == DType::boolean ? 0 : -INFINITY;
  }
  return mask;
}

}  // namespace

void check_head_widths(Rig& rig, DType dtype) {
  for (const auto& [key_width, value_width, offset] :
       {std::array<int64_t, 3>{64, 64, 100}, {30, 30, -20}, {256, 256, 0}, {192, 104, 60}}) {
    Call call{op,
              {rig.random_array(dtype, {2, 2, 70, key_width}),
               rig.random_array(dtype, {2, 1, 133, key_width}),
               rig.random_array(dtype, {1, 1, 133, value_width})},
              {{"is_causal", true}, {"offset", offset}, {"scale", -0.25}}};
    check_call(rig, call, key_width == 64 ? Layout::scattered : Layout::contiguous);
    call.attributes.clear();
    if (key_width < 128) check_call(rig, call);
  }
}

void check_masks(Rig& rig, DType dtype) {
  const auto masked = [&](const Array& mask) {
    return Call{op,
                {rig.random_array(dtype, {2, 3, 70, 64}), rig.random_array(dtype, {2, 1, 141, 64}),
                 rig.random_array(dtype, {2, 1, 141, 64}), mask},
                {{"scale", 0.5}}};
  };
  check_call(rig, masked(mask_with_gaps(rig, dtype, {3, 70, 141})));
  check_call(rig, masked(mask_with_gaps(rig, DType::boolean, {2, 1, 1, 141})));

  // Many models hide a key with the least float. A row of nothing else then has equal weights.
  Array least = mask_with_gaps(rig, DType::f32, {70, 141});
  std::ranges::replace(least.values, -INFINITY, std::numeric_limits<float>::lowest());
  Call call = masked(least);
  std::ranges::fill(call.inputs[2].values, 0.5);
  const auto is_half = [](Real value) { return std::abs(value - 0.5) < 0.01; };
  CHECK(std::ranges::all_of(download(run_call(rig, call)).values, is_half));
  call = masked(mask_with_gaps(rig, DType::f32, {70, 141}));
  call.attributes = {{"is_causal", true}, {"offset", 40}};
  check_call(rig, call);
}

void check_caps_and_sinks(Rig& rig, DType dtype) {
  for (const auto& [queries, keys] : {std::pair{1, 600}, {70, 45}}) {
    const Array cache = rig.random_array(dtype, {2, keys, 32});
    Array sinks = rig.random_array(DType::f32, {4, 1});
    sinks.values = {-INFINITY, 0, 5, 100};
    const std::vector inputs{rig.random_array(dtype, {4, queries, 32}), cache, cache,
                             mask_with_gaps(rig, dtype, {queries, keys}), sinks};
    check_call(rig, {op, inputs, {{"scale", 1.0}}});
    check_call(rig, {op, {inputs.begin(), inputs.begin() + 3}, {{"scale", 1.0}, {"softcap", 1.5}}});
  }
}

void check_huge_values(Rig& rig, DType dtype) {
  constexpr float huge = 0x1p127F;
  for (const int64_t keys : {200, 1100}) {
    const Tensor values =
        astype(rig.session.upload({keys, 64}, std::vector(keys * 64, huge)), dtype);
    const Tensor zeros = rig.session.zeros(dtype, {keys, 64});
    const Tensor result = gpud::apply(op, {zeros.slice(0, 0, 70), zeros, values});
    const auto is_huge = [](Real value) { return std::abs(value / huge - 1) < 0.01; };
    CHECK(std::ranges::all_of(download(result).values, is_huge));
  }
}

void check_cached(Rig& rig, DType cache, int64_t queries, int64_t keys, int64_t features) {
  const Shape stored{1, keys, features / (has_blocks(cache) ? values_in_block(cache) : 1)};
  Call call{op,
            {rig.random_array(DType::f32, {3, queries, features}), rig.random_array(cache, stored),
             rig.random_array(cache, stored), mask_with_gaps(rig, DType::f16, {queries, keys})},
            {{"scale", 0.5}, {"fast", true}}};
  for (Real& value : std::span(call.inputs[0].values).last(features)) value *= 0x1p40;
  INFO(describe(call));
  const Tensor by_head = rig.session.zeros(DType::f32, {queries, 3, features}).permute({1, 0, 2});
  apply_into(by_head, "copy", {run_call(rig, call)});
  const Array result = download(by_head);
  CHECK_MATCHES(result, result_of(call));
  CHECK(std::ranges::all_of(result.values, [](Real value) { return std::isfinite(value); }));
}

}  // namespace gpud::test
