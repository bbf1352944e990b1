#include <cmath>

#include "translation.hpp"

namespace gpud::onnx {
namespace {

/// As [batch, heads, length, features].
Value in_heads(const Value& x, int64_t heads) {
  if (x.rank() == 4) return x;
  if (x.rank() != 3 || heads <= 0)
    refuse("shape " + text_of(x.shape()) + " has no heads, and no number of them is given");
  return x.reshaped({x.extent(0), x.extent(1), heads, x.extent(2) / heads}).permuted({0, 2, 1, 3});
}

Value in_rank_of(const Value& given, const Value& heads) {
  if (given.rank() == 4) return heads;
  return heads.permuted({0, 2, 1, 3})
      .reshaped({heads.extent(0), heads.extent(2), heads.extent(1) * heads.extent(3)});
}

Values attend(const Call& call) {
  const auto with_past = [&](size_t input, size_t past) {
    const Value present = in_heads(call[input], call.integer("kv_num_heads", 0));
    return call.has(past) ? concat({call[past], present}, 2) : present;
  };
  Values inputs{in_heads(call[0], call.integer("q_num_heads", 0)), with_past(1, 4),
                with_past(2, 5)};
  const Value& query = inputs[0];
  const int64_t past = call.has(4) ? call[4].extent(2) : 0;
  std::vector<Attribute> attributes{
      {"scale", call.real("scale", 1 / std::sqrt(static_cast<double>(query.extent(3))))},
      {"softcap", call.real("softcap", 0)}};
  if (call.integer("is_causal", 0) != 0)
    attributes.insert(attributes.end(), {{"is_causal", true}, {"offset", past}});
  if (call.has(3)) {
    const Value mask = call[3].dtype() == DType::boolean ? call[3] : call[3].as(query.dtype());
    const int64_t missing = mask.extent(-1) > 1 ? inputs[1].extent(2) - mask.extent(-1) : 0;
    inputs.push_back(
        pad(mask, {0}, {missing}, mask.like(mask.dtype() == DType::boolean ? 0 : -INFINITY)));
  }
  return {in_rank_of(call[0], compute("scaled_dot_product_attention", inputs, attributes)),
          inputs[1], inputs[2]};
}

const char* objection_to_attention(const Model& /*model*/, const Node& node) {
  if (node.has_output(3)) return "it gives its scores";
  return node.has_input(6) ? "it takes the lengths of its caches" : nullptr;
}

Value rotate(const Call& call) {
  const Value x = in_heads(call[0], call.integer("num_heads", 0)).widened();
  const int64_t given = call.integer("rotary_embedding_dim", 0);
  const int64_t pairs = (given > 0 ? given : x.extent(3)) / 2;
  const auto table = [&](size_t input) {
    return (call.has(3) ? take(call[input], call[3], 0) : call[input])
        .part(-1, 0, pairs)
        .expanded(1)
        .widened();
  };
  const bool is_interleaved = call.integer("interleaved", 0) != 0;
  const Value first = x.part(3, 0, pairs, is_interleaved ? 2 : 1);
  const Value second = is_interleaved ? x.part(3, 1, pairs, 2) : x.part(3, pairs, pairs);
  const Value cosines = table(1);
  const Value sines = table(2);
  const Value turned = stack({first * cosines - second * sines, first * sines + second * cosines},
                             is_interleaved ? 4 : 3)
                           .reshaped({x.extent(0), x.extent(1), x.extent(2), 2 * pairs});
  const int64_t rest = x.extent(3) - 2 * pairs;
  return in_rank_of(call[0], rest > 0 ? concat({turned, x.part(3, 2 * pairs, rest)}, 3) : turned);
}

}  // namespace

Translations attention_ops() {
  return {{"Attention",
           "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap "
           "softmax_precision=1|10|16",
           attend, objection_to_attention},
          {"RotaryEmbedding", "interleaved num_heads rotary_embedding_dim", rotate}};
}

}  // namespace gpud::onnx
