#pragma once

// Products of `fast` precision. These suit the default kernels and the tuned ones alike.

#include "conformance/checks.hpp"

namespace gpud::test {

inline const std::vector<Attribute> fast{{"fast", true}};

/// Rows of very different sizes, one of them far past f16's range.
Tensor activations(Rig& rig, int64_t count, int64_t depth);

Tensor random_blocks(Rig& rig, DType dtype, int64_t rows, int64_t depth);

/// How many results of x times the transposed weights are further off than rounding explains. An
/// element of x may be off by half a step of 8 bits, and a weight by half a step of bf16.
int count_wrong(const Tensor& result, const Tensor& x, const Tensor& weights);

/// `count` activations times so many quantized rows.
void check_quantized(Rig& rig, DType dtype, int64_t count, int64_t rows, int64_t depth);

/// indexed_matmul, with few rows and with enough to be sorted.
void check_experts(Rig& rig, DType dtype);

/// The largest and smallest weights that blocks can hold, and the largest f32.
void check_extreme_factors(Rig& rig);

/// A NaN or an infinity spoils its own row of the result, and no other.
void check_spoiled_factors(Rig& rig);

/// With weights of f16, bf16 and f32, on either side.
void check_fast_floats(Rig& rig);

}  // namespace gpud::test
