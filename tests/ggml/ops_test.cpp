// Each translated op, against ggml's CPU.

#include <cmath>

#include "ggml/graphs.hpp"
#include "ggml/other_ggml.hpp"
#include "support/errors.hpp"

namespace gpud::test {
namespace {

constexpr double single = 1e-5;
constexpr double half = 2e-3;       // ggml's CPU has f16 tables and sums
constexpr double quantized = 2e-2;  // and rounds the vectors to 8 bits

constexpr std::array block_types{GGML_TYPE_Q4_0,  GGML_TYPE_Q5_0, GGML_TYPE_Q5_1,  GGML_TYPE_Q8_0,
                                 GGML_TYPE_Q4_K,  GGML_TYPE_Q5_K, GGML_TYPE_Q6_K,  GGML_TYPE_Q4_1,
                                 GGML_TYPE_Q2_K,  GGML_TYPE_Q3_K, GGML_TYPE_IQ3_S, GGML_TYPE_IQ4_NL,
                                 GGML_TYPE_TQ1_0, GGML_TYPE_MXFP4};

/// Under an untested ggml, so that each op must also have a trial, and pass it.
struct Ops : OtherGgml, Graphs {
  ggml_context* c = context();
};

TEST_CASE_METHOD(Ops, "element-wise ops are tiled, strided and in place") {
  ggml_tensor* x = floats({6, 4, 3, 2});
  for (const auto op : {ggml_add, ggml_sub, ggml_mul, ggml_div}) {
    CHECK(compare({op(c, x, floats({6, 1, 3}))}) < single);
    CHECK(compare({op(c, x, floats({3, 2}))}) < single);
  }
  CHECK(compare({ggml_add(c, ggml_permute(c, x, 0, 2, 1, 3), floats({6}))}) < single);
  CHECK(compare({ggml_add_inplace(c, ggml_scale_bias(c, x, 3, 0.5), floats({6}))}) < single);
  CHECK(compare({ggml_mul(c, tensor(GGML_TYPE_F16, {6, 4}), floats({6}))}) < half);
  CHECK(compare({ggml_clamp(c, ggml_neg(c, x), -0.5, 0.25)}) < single);
  CHECK(compare({ggml_log(c, ggml_sqrt(c, ggml_sqr(c, x)))}) < single);
  for (const auto op :
       {ggml_elu,     ggml_abs,       ggml_sgn,         ggml_tanh,     ggml_relu,
        ggml_sigmoid, ggml_gelu_erf,  ggml_silu,        ggml_exp,      ggml_floor,
        ggml_ceil,    ggml_sin,       ggml_cos,         ggml_swiglu,   ggml_swiglu_swapped,
        ggml_reglu,   ggml_geglu_erf, ggml_sum_rows,    ggml_mean,     ggml_expm1,
        ggml_step,    ggml_softplus,  ggml_hardsigmoid, ggml_hardswish}) {
    CHECK(compare({op(c, x)}) < single);
  }
  CHECK(compare({ggml_leaky_relu(c, x, 0.25, false)}) < single);
  CHECK(compare({ggml_xielu(c, x, 0.5, 1.5, 0.25, -0.5)}) < single);
  CHECK(compare({ggml_swiglu_oai(c, x, floats({6, 4, 3, 2}), 1.7F, 0.5)}) < single);
  for (const auto op : {ggml_round, ggml_trunc})
    CHECK(compare({op(c, vector({-2.5, -1.5, -0.4F, 0.5, 0.49999997F, 1.75, 2.5}))}) == 0);
  CHECK(compare({ggml_gelu(c, x)}) < half);
  CHECK(compare({ggml_geglu(c, x)}) < half);
  CHECK(compare({ggml_gelu_quick(c, x)}) < half);
  CHECK(compare({ggml_geglu_quick(c, x)}) < half);
  for (const auto op : {ggml_softplus, ggml_hardswish})
    CHECK(compare({op(c, ggml_scale(c, x, 200))}) < single);
  CHECK(compare({ggml_swiglu_split(c, x, floats({6, 4, 3, 2}))}) < single);
}

TEST_CASE_METHOD(Ops, "norms, and softmax with a mask") {
  ggml_tensor* x = floats({37, 3, 4, 2});
  CHECK(compare({ggml_norm(c, x, 0.1F)}) < single);
  CHECK(compare({ggml_rms_norm(c, x, 0.1F)}) < single);
  CHECK(compare({ggml_soft_max(c, x)}) < single);
  CHECK(compare({ggml_soft_max_ext(c, x, floats({37, 8}), 2, 0)}) < single);
  CHECK(compare({ggml_soft_max_ext(c, x, tensor(GGML_TYPE_F16, {37, 3, 2}), 2, 0)}) < single);
  for (const float eps : {0.0F, 3.5F}) CHECK(compare({ggml_l2_norm(c, x, eps)}) < single);
}

TEST_CASE_METHOD(Ops, "softmax with ALiBi, and with sinks") {
  ggml_tensor* x = floats({37, 3, 6, 2});
  CHECK(compare({ggml_soft_max_ext(c, x, floats({37, 8}), 2, 8)}) < single);
  CHECK(compare({ggml_soft_max_ext(c, x, tensor(GGML_TYPE_F16, {37, 3, 6}), 2, 0.5)}) < single);
  ggml_tensor* hides_a_row = filled(GGML_TYPE_F32, {2, 2}, {-INFINITY, -INFINITY, 0, -INFINITY});
  ggml_tensor* drained = ggml_soft_max_ext(c, floats({2, 2, 3}), hides_a_row, 2, 0);
  ggml_soft_max_add_sinks(drained, floats({3}));
  CHECK(compare({drained}) < single);
}

TEST_CASE_METHOD(Ops, "a recurrent layer's short convolution") {
  for (const int64_t tokens : {1, 9})
    CHECK(compare({ggml_ssm_conv(c, floats({3 + tokens, 10, 2}), floats({4, 10}))}) < single);
}

TEST_CASE_METHOD(Ops, "a state-space scan, over more tokens than are taken at once") {
  for (const int64_t decays : {1, 8}) {
    for (const int64_t tokens : {1, 131}) {
      CAPTURE(decays, tokens);
      ggml_tensor* rates = ggml_neg(c, ggml_exp(c, floats({decays, 4})));
      CHECK(compare({ggml_ssm_scan(c, floats({8, 3, 4, 3}), floats({3, 4, tokens, 2}),
                                   floats({4, tokens, 2}), rates, floats({8, 2, tokens, 2}),
                                   floats({8, 2, tokens, 2}), indices({2}, {2, 0}))}) < single);
    }
  }
}

TEST_CASE_METHOD(Ops, "triangles") {
  ggml_tensor* square = floats({11, 11, 2});
  for (const auto kind : {GGML_TRI_TYPE_UPPER, GGML_TRI_TYPE_UPPER_DIAG, GGML_TRI_TYPE_LOWER,
                          GGML_TRI_TYPE_LOWER_DIAG}) {
    CHECK(compare({ggml_tri(c, square, kind)}) == 0);
  }
  ggml_tensor* solvable = ggml_add(c, square, ggml_diag(c, ggml_fill(c, floats({11, 1, 2}), 3)));
  CHECK(compare({ggml_solve_tri(c, solvable, floats({5, 11, 2}), true, true, false)}) < single);
}

TEST_CASE_METHOD(Ops, "experts are ranked, multiplied by and added") {
  for (const ggml_type type : {GGML_TYPE_F32, GGML_TYPE_Q4_K}) {
    for (const int64_t tokens : {1, 40}) {
      ggml_tensor* choices = ggml_argsort_top_k(c, floats({6, tokens}), 2);
      ggml_tensor* up =
          ggml_mul_mat_id(c, tensor(type, {256, 8, 6}), floats({256, 1, tokens}), choices);
      CHECK(compare({ggml_add_id(c, up, floats({8, 6}), choices)}) <
            (type == GGML_TYPE_F32 ? single : quantized));
    }
  }
}

TEST_CASE_METHOD(Ops, "what samplers use") {
  ggml_tensor* x = floats({1500, 2});
  const auto as_floats = [&](ggml_tensor* y) { return ggml_cast(c, y, GGML_TYPE_F32); };
  CHECK(compare({as_floats(ggml_argsort(c, x, GGML_SORT_ORDER_ASC))}) == 0);
  CHECK(compare({ggml_sum_rows(c, as_floats(ggml_top_k(c, x, 40)))}) == 0);
  CHECK(compare({as_floats(ggml_argmax(c, x))}) == 0);
  CHECK(compare({ggml_cumsum(c, x)}) < single);
  CHECK(compare({ggml_sum(c, ggml_abs(c, x))}) < single);
}

TEST_CASE_METHOD(Ops, "what encoders of images and sound use") {
  ggml_tensor* x = floats({9, 6, 5, 2});
  for (const uint32_t mode :
       {0, 1, 2, 1 | GGML_SCALE_FLAG_ALIGN_CORNERS, 1 | GGML_SCALE_FLAG_ANTIALIAS})
    CHECK(compare({ggml_interpolate(c, x, 4, 13, 5, 2, mode)}) < single);
  for (const auto kind : {GGML_OP_POOL_AVG, GGML_OP_POOL_MAX}) {
    CHECK(compare({ggml_pool_1d(c, x, kind, 3, 3, 0)}) < single);
    CHECK(compare({ggml_pool_2d(c, x, kind, 3, 2, 2, 1, 1, 0)}) < single);
  }
  CHECK(compare({ggml_conv_2d_direct(c, floats({3, 2, 5, 4}), x, 2, 1, 1, 0, 1, 2)}) < single);
  CHECK(compare({ggml_conv_2d_dw_direct(c, floats({3, 2, 1, 5}), x, 2, 1, 1, 0, 1, 2)}) < single);
  CHECK(compare({ggml_group_norm(c, x, 2, 0.1F)}) < single);
  CHECK(compare({ggml_pad_ext(c, x, 1, 2, 0, 3, 1, 0, 0, 1)}) == 0);
  CHECK(compare({ggml_pad_circular(c, x, 4, 1, 0, 0)}) == 0);
  CHECK(compare({ggml_pad_reflect_1d(c, x, 2, 8)}) == 0);
  CHECK(compare({ggml_roll(c, x, 2, -1, 0, 1)}) == 0);
  CHECK(compare({ggml_arange(c, 0.5, 7, 0.75)}) == 0);
}

TEST_CASE_METHOD(Ops, "attention with ALiBi, a soft cap and sinks") {
  const auto cache = [&] { return floats({32, 9, 2}); };
  for (ggml_tensor* mask : {tensor(GGML_TYPE_F16, {9, 3}), static_cast<ggml_tensor*>(nullptr)}) {
    ggml_tensor* result =
        ggml_flash_attn_ext(c, floats({32, 3, 6}), cache(), cache(), mask, 1, mask ? 4 : 0, 1.5);
    ggml_flash_attn_ext_add_sinks(result, floats({6}));
    CHECK(compare({result}) < single);
  }
}

TEST_CASE_METHOD(Ops, "views, of results too, and copies between them") {
  ggml_tensor* x = floats({6, 4, 3, 2});
  const auto through = [&](const auto& view) {
    return compare({ggml_neg(c, ggml_neg(c, ggml_cont(c, view(ggml_neg(c, x)))))});
  };
  CHECK(through([&](ggml_tensor* y) { return ggml_permute(c, y, 2, 0, 3, 1); }) == 0);
  CHECK(through([&](ggml_tensor* y) { return ggml_transpose(c, ggml_reshape_2d(c, y, 8, 18)); }) ==
        0);
  CHECK(through([&](ggml_tensor* y) { return ggml_view_2d(c, y, 16, 9, 64, 0); }) == 0);
  CHECK(through([&](ggml_tensor* y) { return ggml_view_2d(c, y, 5, 3, 28, 8); }) == 0);
  CHECK(compare({ggml_cont_2d(c, ggml_permute(c, x, 0, 2, 1, 3), 18, 8)}) == 0);
  CHECK(compare({ggml_neg(c, ggml_neg(c, ggml_cast(c, x, GGML_TYPE_F16)))}) == 0);
  ggml_tensor* cache = tensor(GGML_TYPE_F16, {50, 12});
  CHECK(compare({ggml_cpy(c, x, ggml_view_2d(c, cache, 12, 12, 100, 6))}) == 0);
  CHECK(compare({ggml_neg(c, ggml_repeat_4d(c, x, 12, 4, 9, 2))}) == 0);
  CHECK(compare({ggml_concat(c, x, floats({6, 1, 3, 2}), 1)}) == 0);
}

TEST_CASE_METHOD(Ops, "parts are set and added to, in a copy or in place") {
  for (const auto op : {ggml_set, ggml_set_inplace, ggml_acc, ggml_acc_inplace}) {
    ggml_tensor* whole = ggml_neg(c, floats({6, 4, 3, 2}));
    ggml_tensor* part = ggml_neg(c, floats({2, 3, 2, 2}));
    ggml_tensor* written = op(c, whole, part, whole->nb[1], 2 * whole->nb[2], whole->nb[3], 28);
    CHECK(compare({ggml_neg(c, ggml_neg(c, ggml_reshape_1d(c, written, 144)))}) == 0);
  }
}

TEST_CASE_METHOD(Ops, "a product that asks for f32 keeps its vectors' range and digits") {
  for (const ggml_type type : {GGML_TYPE_F16, GGML_TYPE_BF16}) {
    ggml_tensor* result = ggml_mul_mat(c, filled(type, {2}, {1, 2}), vector({100001, 0.25}));
    ggml_mul_mat_set_prec(result, GGML_PREC_F32);
    CHECK(schedule(result) == Values{100001.5});
  }
}

TEST_CASE_METHOD(Ops, "attention takes queries past the range of f16") {
  // The scores are 1 and 0.
  ggml_tensor* query = vector({0x1p20F, 0});
  ggml_tensor* keys = filled(GGML_TYPE_F16, {2, 2}, {1, -1, 0, 0});
  ggml_tensor* values = filled(GGML_TYPE_F16, {2, 2}, {1, 0, 0, 1});
  ggml_tensor* result = ggml_flash_attn_ext(c, query, keys, values, nullptr, 0x1p-20F, 0, 0);
  ggml_flash_attn_ext_set_prec(result, GENERATE(GGML_PREC_F32, GGML_PREC_DEFAULT));
  REQUIRE(accepts(result));
  CHECK(std::abs(schedule(result).at(0) - 1 / (1 + std::exp(-1.0))) < 1e-3);
}

TEST_CASE_METHOD(Ops, "products with every type of weight") {
  for (const ggml_type type : block_types) {
    CAPTURE(type);
    ggml_tensor* weight = tensor(type, {512, 7, 2});
    CHECK(compare({ggml_mul_mat(c, weight, floats({512, 1, 2}))}) < quantized);
    CHECK(compare({ggml_mul_mat(c, weight, floats({512, 20, 6, 2}))}) < quantized);
    CHECK(compare({ggml_get_rows(c, weight, indices({3, 2}, {6, 0, 6, 1, 2, 3}))}) < 1e-7);
  }
  for (const ggml_type type : {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16}) {
    CAPTURE(type);
    ggml_tensor* keys = ggml_permute(c, tensor(type, {33, 2, 9}), 0, 2, 1, 3);
    // ggml's CPU rounds the vectors to the weight's type.
    const double tolerance = type == GGML_TYPE_F32   ? single
                             : type == GGML_TYPE_F16 ? half
                                                     : 8 * half;
    for (const int64_t count : {1, 5, 40})
      CHECK(compare({ggml_mul_mat(c, keys, floats({33, count, 6}))}) < tolerance);
    CHECK(compare({ggml_get_rows(c, tensor(type, {33, 5}), indices({2}, {4, 1}))}) == 0);
  }
}

TEST_CASE_METHOD(Ops, "rows are written to every type of KV cache that the plugin takes") {
  for (const ggml_type type :
       {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16, GGML_TYPE_Q4_0, GGML_TYPE_Q4_1,
        GGML_TYPE_IQ4_NL, GGML_TYPE_Q5_0, GGML_TYPE_Q5_1, GGML_TYPE_Q8_0}) {
    CAPTURE(type);
    ggml_tensor* cache = tensor(type, {64, 9, 4});
    ggml_tensor* places = indices({2}, {8, 3}, GGML_TYPE_I64);
    CHECK(compare({ggml_set_rows(c, cache, floats({64, 2, 4}), places)}) < half);
    CHECK(compare({ggml_set_rows(c, cache, floats({64, 1, 4}), indices({1, 2}, {0, 5}))}) < half);
    CHECK(compare({ggml_set_rows(c, cache, ggml_scale(c, floats({64, 2, 4}), 0), places)}) < half);
    CHECK(compare({ggml_cpy(c, floats({128}), ggml_view_1d(c, cache, 128, cache->nb[1]))}) < half);
    ggml_tensor* halves = tensor(GGML_TYPE_BF16, {128});
    CHECK(compare({ggml_cpy(c, halves, ggml_view_1d(c, cache, 128, cache->nb[1]))}) < half);
    ggml_tensor* ties = ggml_sgn(c, floats({64, 2, 4}));
    CHECK(compare({ggml_set_rows(c, cache, ties, places)}) < half);
    CHECK(compare({ggml_cast(c, cache, GGML_TYPE_F32)}) < half);
  }
}

TEST_CASE_METHOD(Ops, "rope, with YaRN and in place") {
  ggml_tensor* positions = indices({3}, {0, 7, 100});
  for (const int mode : {0, GGML_ROPE_TYPE_NEOX}) {
    CHECK(compare({ggml_rope(c, floats({16, 2, 3, 2}), positions, 16, mode)}) < single);
    CHECK(compare({ggml_rope_inplace(c, tensor(GGML_TYPE_F16, {16, 2, 3}), positions, 8, mode)}) <
          half);
    ggml_tensor* factors = ggml_exp(c, floats({8}));
    CHECK(compare({ggml_rope_ext(c, floats({20, 2, 3}), positions, factors, 16, mode, 512, 1e4,
                                 0.25, 0.75, 1.5, 32, 1)}) < single);
  }
}

TEST_CASE_METHOD(Ops, "rope with four coordinates") {
  ggml_tensor* positions = indices({12}, {0, 7, 100, 3, 1, 4, 50, 9, 2, 6, 5, 35});
  const int mode = GENERATE(GGML_ROPE_TYPE_MROPE, GGML_ROPE_TYPE_IMROPE, GGML_ROPE_TYPE_VISION);
  for (std::array sections : {std::array{6, 5, 5, 0}, {3, 2, 1, 1}, {8, 8, 0, 0}}) {
    CAPTURE(mode, sections);
    const auto turned = [&](int width, ggml_tensor* factors, float scale, float extrapolation) {
      const int length = mode == GGML_ROPE_TYPE_VISION ? width / 2 : 32;
      return ggml_rope_multi(c, floats({width, 2, 3, 2}), positions, factors, length,
                             sections.data(), mode, 512, 1e4, scale, extrapolation, 1, 32, 1);
    };
    CHECK(compare({turned(32, nullptr, 1, 0)}) < single);
    CHECK(compare({turned(40, ggml_exp(c, floats({20})), 0.25, 0.75)}) < single);
  }
}

TEST_CASE_METHOD(Ops, "attention with shared heads, masks and quantized caches") {
  for (const ggml_type type : {GGML_TYPE_F16, GGML_TYPE_Q8_0}) {
    const auto cache = [&] { return ggml_permute(c, tensor(type, {64, 2, 40}), 0, 2, 1, 3); };
    for (const int64_t queries : {1, 20}) {
      ggml_tensor* query = floats({64, queries, 6});
      for (ggml_tensor* mask :
           {tensor(GGML_TYPE_F16, {40, 64}), static_cast<ggml_tensor*>(nullptr)}) {
        CHECK(compare({ggml_flash_attn_ext(c, query, cache(), cache(), mask, 0.3F, 0, 0)}) <
              quantized);
      }
    }
  }
}

TEST_CASE_METHOD(Ops, "linear attention, by the token and in chunks") {
  constexpr int64_t features = 64, heads = 2, sequences = 2;
  const int64_t tokens = GENERATE(1, 5, 49, 150);
  const auto step = [&] { return floats({features, heads, tokens * sequences}); };
  const auto unit = [&] { return ggml_l2_norm(c, step(), 0); };
  const auto state = [&] { return floats({features * features * heads, sequences}); };
  // Some decays are exactly 0, and some near 1.
  const auto decays = [&] { return ggml_clamp(c, ggml_scale_bias(c, step(), 4, 3.5), 0, 0.99F); };
  CHECK(compare({ggml_gated_linear_attn(c, step(), step(), step(), decays(), state(), 0.5)}) <
        single);
  CHECK(compare({ggml_rwkv_wkv6(c, step(), step(), step(), floats({features, heads}), decays(),
                                state())}) < single);
  CHECK(compare({ggml_rwkv_wkv7(c, step(), decays(), step(), step(), unit(), unit(), state())}) <
        single);
}

TEST_CASE_METHOD(Ops, "transposed convolutions, whose windows overlap, meet or leave gaps") {
  for (const int stride : {1, 2, 5, 7})
    CHECK(compare({ggml_conv_transpose_1d(c, floats({5, 3, 4}), floats({9, 4}), stride, 0, 1)}) <
          single);
}

TEST_CASE_METHOD(Ops, "blocks are joined, and so are types that the plugin does not compute with") {
  for (int axis = 0; axis < 4; ++axis) {
    // The CPU of some versions of ggml cannot join blocks.
    const auto values = [&](ggml_tensor* x) { return ggml_cast(c, x, GGML_TYPE_F32); };
    ggml_tensor* first = tensor(GGML_TYPE_Q8_0, {64, 2, 3, 2});
    ggml_tensor* second = tensor(GGML_TYPE_Q8_0, {64, 2, 3, 2});
    ggml_tensor* actual = values(ggml_concat(c, first, second, axis));
    ggml_tensor* expected = ggml_concat(c, values(first), values(second), axis);
    ggml_set_output(actual);
    REQUIRE(compute(plan({actual, expected})) == GGML_STATUS_SUCCESS);
    CHECK(read(actual) == read(expected));
  }
  ggml_tensor* places =
      ggml_concat(c, indices({2}, {3, 0}, GGML_TYPE_I64), indices({1}, {1}, GGML_TYPE_I64), 0);
  CHECK(compare({ggml_set_rows(c, floats({8, 4}), floats({8, 3}), places)}) == 0);
}

TEST_CASE_METHOD(Ops, "windows for convolutions") {
  ggml_tensor* taps = tensor(GGML_TYPE_F16, {3, 4, 5});
  CHECK(compare({ggml_conv_1d_ph(c, taps, floats({21, 4}), 2, 1)}) < single);
  CHECK(compare({ggml_im2col(c, taps, floats({21, 4, 2}), 3, 0, 0, 0, 2, 0, false,
                             GGML_TYPE_F16)}) == 0);
  CHECK(compare({ggml_im2col(c, taps, floats({11, 9, 5, 2}), 2, 3, 1, 2, 2, 1, true,
                             GGML_TYPE_F32)}) == 0);
}

TEST_CASE_METHOD(Ops, "what has no translation is declined") {
  ggml_tensor* x = floats({256, 2});
  ggml_tensor* long_blocks = ggml_new_tensor_2d(c, GGML_TYPE_Q4_K, 256, 2);
  CHECK(accepts(ggml_mul_mat(c, long_blocks, x)));
  CHECK(!accepts(ggml_cpy(c, x, long_blocks)));
  CHECK(!accepts(ggml_mul_mat(c, ggml_new_tensor_2d(c, GGML_TYPE_Q8_K, 256, 2), x)));
  CHECK(!accepts(ggml_diag_mask_zero(c, x, 0)));
  CHECK(compute(plan({ggml_diag_mask_zero(c, x, 0)})) == GGML_STATUS_FAILED);
  CHECK(compare({ggml_neg(c, x)}) == 0);
}

TEST_CASE_METHOD(Ops, "a node with a parameter, source or flag that is not read is declined") {
  ggml_tensor* x = floats({16, 2, 3});
  ggml_tensor* cache = tensor(GGML_TYPE_F16, {16, 2, 3});
  for (ggml_tensor* node :
       {ggml_rope(c, x, indices({3}, {0, 1, 2}), 8, 0), ggml_add(c, x, x), ggml_silu(c, x),
        ggml_swiglu(c, x), ggml_mul_mat(c, x, x), ggml_rms_norm(c, x, 1), ggml_cont(c, x),
        ggml_soft_max(c, x), ggml_flash_attn_ext(c, x, cache, cache, nullptr, 1, 0, 0)}) {
    CAPTURE(ggml_op_desc(node));
    REQUIRE(accepts(node));
    const auto is_declined_with = [&](auto& field, auto value) {
      const auto before = std::exchange(field, value);
      const bool is_declined = !accepts(node);
      field = before;
      return is_declined;
    };
    CHECK(is_declined_with(node->op_params[15], 400));  // rope's offset, and past its rows
    CHECK(is_declined_with(node->src[5], x));
    CHECK(is_declined_with(node->flags, 1 << 20));
    CHECK(is_declined_with(x->flags, 1 << 20));
  }
}

}  // namespace
}  // namespace gpud::test
