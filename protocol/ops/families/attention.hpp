#pragma once

#include <cfloat>

#include "protocol/ops/families/dequantize.hpp"

namespace gpud::core::families {

/// softmax(query key' * `scale` + mask) value. Key and value may have fewer heads than the query.
/// With `is_causal`, query i sees the keys up to i + `offset`. Key and value may be quantized.
/// A `softcap` bounds the scaled products smoothly. Each row's sink is one more score, with no
/// value.
struct Attention : FamilyDefaults {
  /// It splits the heads in two, and its matmul adds an axis.
  static constexpr size_t most_axes = max_rank - 2;

  static InputRole role(Op /*op*/, size_t input) {
    if (input == 0) return InputRole::value;
    return input < 3 ? InputRole::value_or_blocks : InputRole::converted;
  }

  template <class Input>
  static auto shape(const Given<Input>& call) {
    const auto& query = call.shape(0);
    const auto decoded = [&](size_t input) {
      return is_quantized(call.dtype(input)) && call.shape(input).size() > 0
                 ? Dequantize::decoded_shape(call.inputs[input].view)
                 : call.shape(input);
    };
    const auto key = decoded(1);
    const auto value = decoded(2);
    const auto refuse = [&](const std::string& why) {
      fail(ErrorKind::invalid, "query ", query, ", key ", key, " and value ", value,
           " do not match: ", why);
    };
    const size_t rank = query.size();
    if (rank < 2 || rank > most_axes || key.size() != rank || value.size() != rank)
      refuse(text("they need one rank, from 2 to ", most_axes));
    if (query.back() != key.back()) refuse("query and key differ in width");
    if (key[rank - 2] != value[rank - 2]) refuse("key and value differ in length");

    auto scores = broadcast_together(key.without_last(2), value.without_last(2));
    if (rank > 2 && query[rank - 3] != 1 && query[rank - 3] != scores.back()) {
      if (scores.back() == 0 || query[rank - 3] % scores.back() != 0)
        refuse("the query's heads must be a multiple of the others'");
      scores[rank - 3] = 1;
    }
    scores = broadcast_together(query.without_last(2), scores);
    scores.push_back(query[rank - 2]);
    scores.push_back(key[rank - 2]);
    element_count(scores);

    if (call.has(3)) {
      if (info(call.dtype(3)).category == Category::integer)
        fail(ErrorKind::invalid, "the mask must be bool or a float, not ", call.dtype(3));
      require_broadcast("the mask", call.shape(3), scores);
    }
    if (call.has(4)) require_broadcast("the sinks", call.shape(4), scores.without_last(1));
    const double cap = call.attributes.real(AttributeKey::softcap, 0);
    if (cap != 0 && !(cap >= FLT_MIN && cap <= FLT_MAX))
      fail(ErrorKind::invalid, "softcap must be 0, or positive and within f32's range, not ", cap);
    if (call.attributes.flag(AttributeKey::is_causal)) {
      require_countable(query[rank - 2]);
      require_countable(key[rank - 2]);
    }
    return scores.with_last({value.back()});
  }
};

}  // namespace gpud::core::families
