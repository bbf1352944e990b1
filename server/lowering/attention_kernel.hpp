#pragma once

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// Every operand has the axes [..., key heads, query heads for each, rows, columns]. The key and
/// the value may be quantized.
struct Heads {
  Operand query, key, value, output;
  std::optional<Operand> mask;
  std::optional<Operand> sinks;  // with one column
  DType dtype;
  double scale;
  double cap;  // or 0
  std::optional<int64_t> causal_offset;
  bool is_fast;

  Term key_count() const { return key.shape()[key.rank() - 2]; }

  /// How many rows of the result have the same keys.
  Term sharing_rows() const {
    return output.shape()[output.rank() - 3] * output.shape()[output.rank() - 2];
  }
};

/// The values of a quantized key or value, in f32. Any other is given back.
Operand decoded_cache(Builder& builder, const Operand& cache);

/// Adds the attention as one node, or two if its keys are striped. False if no kernel takes it.
bool attend_in_one_kernel(Builder& builder, const Heads& heads);

}  // namespace gpud::core::server
