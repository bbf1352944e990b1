#include "server/lowering/attention_spread.hpp"

#include "server/lowering/decoding.hpp"

namespace gpud::core::server {
namespace {

/// The portable kernel takes so many rows at a time. Few choices make for few kernels.
constexpr std::array portable_rows{1, 4, 8, 32};

/// Up to here, the portable kernel keeps up with the memory.
constexpr int64_t most_rows_without_matrix_units = 8;

/// Past so many keys it falls behind with half as many rows.
constexpr int64_t long_cache = 2048;

/// One group walks so many keys in about the time of the launch that blends stripes.
constexpr int64_t most_unstriped_keys = 512;
constexpr int64_t least_keys_in_stripe = 128;

/// The 16-bit type that the products may be computed in, if any.
std::optional<DType> half_type_of(const Heads& heads) {
  if (size_of(heads.dtype) == 2) return heads.dtype;
  if (!heads.is_fast) return std::nullopt;
  const auto stored_type = [](const Operand& cache) {
    const DType dtype = cache.dtype();
    return info(dtype).block_length == 32 && has_f16_factors(dtype) ? DType::f16 : dtype;
  };
  const DType half = stored_type(heads.key);
  if (size_of(half) != 2 || half != stored_type(heads.value)) return std::nullopt;
  return half;
}

/// Their tiles are so large that a short cache may leave most cores idle.
bool gains_by_matrix_units(const Heads& heads, Term key_heads, int64_t cores) {
  const Term rows = heads.sharing_rows();
  if (rows <= most_rows_without_matrix_units) {
    return !is_quantized(heads.key.dtype()) && !is_quantized(heads.value.dtype()) &&
           2 * rows >= most_rows_without_matrix_units && heads.key_count() > long_cache;
  }
  return heads.key_count() > most_unstriped_keys || rows > 2 * Attention::few_tuned_rows ||
         key_heads * divide_up(rows, most_rows_without_matrix_units) > cores;
}

int portable_rows_for(const Heads& heads, Term key_heads, int64_t cores) {
  const Term rows = heads.sharing_rows();
  // Over a short cache, loading keys again costs less than leaving cores idle.
  const bool is_short = heads.key_count() <= most_unstriped_keys;
  for (size_t i = 0; i + 1 < portable_rows.size(); ++i) {
    const int count = portable_rows.at(i);
    if (is_short && key_heads * divide_up(rows, count) <= cores) return count;
    if (rows <= std::max(count, portable_rows.at(i + 1) / 2 - 1)) return count;
  }
  return portable_rows.back();
}

}  // namespace

Spread spread_of(const Builder& builder, const Heads& heads) {
  const int64_t cores = builder.limits().cores;
  const Term key_heads = element_count(heads.output.shape().without_last(3));
  const Term rows = heads.sharing_rows();
  Spread spread;
  if (const std::optional<DType> half = half_type_of(heads);
      half && heads.cap == 0 && gains_by_matrix_units(heads, key_heads, cores)) {
    spread.kernel = builder.kernel_for({Workload::Kind::attention, *half}).number;
    spread.half = *half;
  }

  const int64_t wanted_groups = 2 * cores;  // a core has room for two groups of a few rows
  int64_t rows_in_group = Attention::few_tuned_rows;
  if (spread.kernel == 0) {
    rows_in_group = spread.rows = portable_rows_for(heads, key_heads, cores);
  }
  if (heads.key_count() > most_unstriped_keys) {
    const Term groups = key_heads * divide_up(rows, rows_in_group);
    spread.stripes = min(wanted_groups / groups, heads.key_count() / least_keys_in_stripe);
    if (spread.stripes < 2) spread.stripes = 1;
  }
  return spread;
}

}  // namespace gpud::core::server
