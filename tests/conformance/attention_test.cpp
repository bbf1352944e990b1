// Attention, and the rotary embedding that comes before it.

#include <cmath>

#include "conformance/attention_checks.hpp"

namespace gpud::test {
namespace {

Call attention(Rig& rig, const Shape& query, const Shape& key, const Shape& value,
               std::vector<Attribute> attributes = {}, DType dtype = DType::f32) {
  return {"scaled_dot_product_attention",
          {rig.random_array(dtype, query), rig.random_array(dtype, key),
           rig.random_array(dtype, value)},
          std::move(attributes)};
}

Call with_mask(Call call, const Array& mask) {
  call.inputs.push_back(mask);
  return call;
}

TEST_CASE("attention takes a soft cap, and sinks") {
  FOR_EACH_DEVICE();
  check_caps_and_sinks(rig, DType::f32);
}

TEST_CASE("rotary embedding pairs and turns as its attributes say") {
  FOR_EACH_DEVICE();
  const Array x = rig.random_array(DType::f32, {2, 5, 13});
  const Array positions{DType::i32, {5}, {0, 1, 2, 511, -3}};
  for (const bool interleaved : {false, true}) {
    const Attribute pairing{"interleaved", interleaved};
    for (const int64_t turned : {0, 2, 12}) {
      const Call call{"rotary_embedding", {x, positions}, {pairing, {"rotary_dim", turned}}};
      check_call(rig, call, Layout::scattered);
      check_over_input(rig, call, 0);
    }
    check_call(rig, {"rotary_embedding",
                     {x, positions, rig.random_array(DType::f32, {3})},
                     {pairing, {"rotary_dim", 6}}});
  }
  check_call(rig, {"rotary_embedding",
                   {rig.random_array(DType::f32, {2, 5, 8}), {DType::f32, {2, 1}, {0.5, 7.25}}},
                   {{"base", 500000}}});
}

TEST_CASE("positions keep their precision beside a narrow type") {
  FOR_EACH_DEVICE();
  const DType widest = rig.device.supports(DType::i64) ? DType::i64 : DType::i32;
  check_call(rig, {"rotary_embedding",
                   {rig.random_array(DType::f16, {3, 16}), {widest, {3}, {2049, 4099, 70001}}},
                   {}});
}

TEST_CASE("attention broadcasts, and shares key heads among query heads") {
  FOR_EACH_DEVICE();
  for (const auto& [query, key, value] :
       {std::array<Shape, 3>{{{5, 4}, {7, 4}, {7, 3}}},
        {{{2, 6, 5, 4}, {2, 2, 7, 4}, {2, 2, 7, 3}}},
        {{{2, 6, 1, 4}, {1, 1, 7, 4}, {1, 1, 7, 3}}},
        {{{1, 1, 5, 4}, {2, 3, 7, 4}, {1, 3, 7, 3}}},
        {{{2, 1, 2, 4, 3, 4}, {1, 2, 2, 2, 5, 4}, {2, 2, 1, 2, 5, 3}}},
        {{{5, 4}, {1, 4}, {1, 3}}},
        {{{5, 4}, {0, 4}, {0, 3}}},
        {{{0, 4}, {7, 4}, {7, 3}}},
        {{{5, 4}, {7, 4}, {7, 0}}}}) {
    check_call(rig, attention(rig, query, key, value));
  }
  check_call(rig, attention(rig, {5, 0}, {7, 0}, {7, 3}, {{"scale", 1}}));
}

TEST_CASE("causal attention sees the keys up to its offset") {
  FOR_EACH_DEVICE();
  for (const int64_t offset : {0, 4, -2, 100, -100}) {
    check_call(rig, attention(rig, {4, 5, 8}, {2, 9, 8}, {2, 9, 3},
                              {{"is_causal", true}, {"offset", offset}}));
  }
  check_call(rig,
             attention(rig, {4, 1, 8}, {2, 9, 8}, {2, 9, 3}, {{"is_causal", true}, {"offset", 6}}));
}

TEST_CASE("a mask keeps or adds, and a fully masked row gives zeros") {
  FOR_EACH_DEVICE();
  const Call plain = attention(rig, {2, 4, 5, 8}, {2, 2, 9, 8}, {2, 2, 9, 3});
  Call causal = plain;
  causal.attributes = {{"is_causal", true}};
  for (const DType dtype : {DType::boolean, DType::f32}) {
    for (const Shape& shape : {Shape{5, 9}, {2, 1, 1, 9}, {4, 5, 9}}) {
      Array mask = rig.random_array(dtype, shape);
      std::fill_n(mask.values.begin(), 11, dtype == DType::boolean ? 0 : -INFINITY);
      check_call(rig, with_mask(plain, mask));
      if (shape.size() == 2) check_call(rig, with_mask(causal, mask), Layout::scattered);
    }
  }
}

TEST_CASE("attention takes heads of up to 256 features, and every kind of mask") {
  FOR_EACH_DEVICE();
  check_head_widths(rig, DType::f16);
  check_masks(rig, DType::f32);
}

TEST_CASE("attention to huge values is finite") {
  FOR_EACH_DEVICE();
  check_huge_values(rig, DType::f32);
}

TEST_CASE("a few queries attend to a cache, however long", "[kernels]") {
  FOR_EACH_DEVICE();
  check_cached(rig, DType::f16, 1, 77);
  check_cached(rig, DType::f16, 1, 2100);
  check_cached(rig, DType::q8_0, 2, 700, 64);
}

TEST_CASE("a cache may have any float or quantized type") {
  FOR_EACH_DEVICE();
  for (const DType cache : {DType::bf16, DType::q4_0, DType::q5_1, DType::q6_k})
    check_cached(rig, cache, 7, 41, 256);
  // No kernel takes so wide a head, so this one is decoded.
  check_cached(rig, DType::q5_0, 2, 9, 288);
  check_call(rig,
             {"scaled_dot_product_attention",
              {rig.random_array(DType::f16, {4, 3, 96}), rig.random_array(DType::q8_0, {2, 50, 3}),
               rig.random_array(DType::f16, {2, 50, 40})},
              {}});
}

TEST_CASE("attention keeps its scores in f32") {
  FOR_EACH_DEVICE();
  Call call = attention(rig, {3, 4, 8}, {3, 9, 8}, {3, 9, 5}, {}, DType::f16);
  for (const size_t input : {0, 1}) {
    for (Real& value : call.inputs[input].values) value *= 512;
  }
  check_call(rig, call);
}

TEST_CASE("attention is right over long sequences", "[long]") {
  FOR_EACH_DEVICE();
  // A large scale, so that each row depends on a few keys, wherever they are.
  const Attribute sharp{"scale", 8};
  check_call(rig, attention(rig, {2, 301, 8}, {1, 331, 8}, {1, 331, 5},
                            {sharp, {"is_causal", true}, {"offset", 30}}));
  Array mask = rig.random_array(DType::boolean, {3, 20011});
  std::fill_n(mask.values.begin(), 20010, 0);
  check_call(rig, with_mask(attention(rig, {3, 8}, {20011, 8}, {20011, 5}, {sharp}), mask));
}

TEST_CASE("attention never holds all of its scores", "[long]") {
  FOR_EACH_DEVICE();
  // A daemon of its own, since memory that other cases left in the pool would hide what this takes.
  const Daemon daemon(daemon_arguments());
  const Session session = daemon.connect(rig.device.id);
  constexpr int64_t length = 4096;
  const Tensor x = session.upload({length, 1}, std::vector<float>(length, 1));
  const Tensor y = gpud::apply("scaled_dot_product_attention", {x, x, x}, {{"is_causal", true}});
  CHECK(std::abs(y.to_vector<float>().back() - 1) < 1e-3);
  CHECK(session.counter("memory") < length * length * sizeof(float) * 2 / 3);
}

TEST_CASE("attention and rotary embedding refuse operands that do not match") {
  FOR_EACH_DEVICE();
  check_refused(rig, attention(rig, {5, 4}, {1, 7, 4}, {1, 7, 3}), "one rank, from 2 to 30");
  check_refused(rig, attention(rig, {5, 4}, {7, 3}, {7, 3}), "query and key differ in width");
  check_refused(rig, attention(rig, {5, 4}, {7, 4}, {6, 3}), "key and value differ in length");
  check_refused(rig, attention(rig, {3, 5, 4}, {2, 7, 4}, {2, 7, 3}), "heads must be a multiple");
  Call blocks = attention(rig, {5, 2}, {7, 2}, {7, 2}, {}, DType::q8_0);
  check_refused(rig, blocks, "input 1 cannot be q8_0");
  blocks.inputs[0] = rig.random_array(DType::f32, {5, 2});
  check_refused(rig, blocks, "query and key differ in width");
  const Call valid = attention(rig, {5, 4}, {7, 4}, {7, 3});
  check_refused(rig, with_mask(valid, rig.random_array(DType::u8, {5, 7})), "bool or a float");
  check_refused(rig, with_mask(valid, rig.random_array(DType::f32, {7, 5})),
                "the mask, [7, 5], does not broadcast to [5, 7]");

  const Array x = rig.random_array(DType::f32, {2, 5});
  const Array pair{DType::i32, {2}, {0, 1}};
  const Attribute four{"rotary_dim", 4};
  check_refused(rig, {"rotary_embedding", {x, pair}, {}}, "must be even and at most 5, not 5");
  check_refused(rig, {"rotary_embedding", {x, x}, {four}}, "the positions, [2, 5], does not");
  check_refused(rig, {"rotary_embedding", {x, pair, x}, {four}}, "frequencies need shape [2]");
  check_refused(rig, {"rotary_embedding", {x, pair}, {four, {"base", 0}}}, "must be positive");
}

}  // namespace
}  // namespace gpud::test
