#include "server/lowering/attention_kernel.hpp"

#include <cmath>

#include "kernels/tasks/axes.hpp"
#include "server/graph/reach.hpp"
#include "server/lowering/attention_spread.hpp"
#include "server/lowering/decoding.hpp"

namespace gpud::core::server {
namespace {

/// The kernels load so many features at once.
constexpr int64_t pack = 8;

/// For fewer rows, two products are done sooner than a copy of the cache is.
constexpr int64_t least_rows_for_copies = 16;

/// A block of 32 values has an f16 scale, and codes up to this. Divided by it, they fit f16.
constexpr double largest_code = 128;

Term features_of(const Operand& x) {
  return x.shape().back() * info(x.dtype()).block_length;
}

bool is_single_or_half(DType dtype) {
  return info(dtype).category == Category::floating && dtype != DType::f64;
}

bool has_packs(const Operand& x) {
  return x.shape().back() % pack == 0 && has_aligned_rows(x.view, x.rank() - 1);
}

bool is_readable_cache(const Operand& x) {
  if (is_quantized(x.dtype())) return x.shape().back() == 1 || x.view.strides.back() == 1;
  return is_single_or_half(x.dtype()) && has_packs(x);
}

/// The portable kernel has too few registers for wide heads to rival two large f32 products.
bool is_quicker_in_products(const Heads& heads) {
  return heads.dtype == DType::f32 && !heads.is_fast && features_of(heads.key) > 64 &&
         heads.output.shape()[heads.output.rank() - 2] >= 512 && heads.key_count() >= 512;
}

bool suits_a_kernel(const Heads& heads, const Limits& limits) {
  const auto has_width = [](const Operand& x) {
    return features_of(x) > 0 && features_of(x) <= max_attention_features;
  };
  const bool reads_codebooks = has_codebook(heads.key.dtype()) || has_codebook(heads.value.dtype());
  const size_t operands = Attention::mask_slot + (heads.mask ? 1 : 0) + (reads_codebooks ? 1 : 0);
  return limits.has_attention && heads.dtype != DType::f64 && operands <= limits.max_operands &&
         has_width(heads.key) && has_width(heads.value) && heads.key_count() > 1 &&
         heads.key_count() <= longest_whole_depth(limits) &&
         (heads.sharing_rows() >= least_rows_for_copies ||
          (is_readable_cache(heads.key) && is_readable_cache(heads.value)));
}

/// Brings each operand into a form that the chosen kernel reads, copying only if it must.
class Inputs {
 public:
  Inputs(Builder& builder, const Heads& heads, const Spread& spread)
      : builder_(builder), heads_(heads), is_tuned_(spread.kernel != 0), half_(spread.half) {}

  std::vector<Operand> all() const {
    std::vector inputs{query(), cache(heads_.key), cache(heads_.value)};
    if (heads_.mask) inputs.push_back(mask(*heads_.mask));
    return inputs;
  }

  /// What the kernel's copy of a key or value must be multiplied by.
  double factor_of(const Operand& x) const {
    return is_tuned_ && is_quantized(x.dtype()) ? largest_code : 1;
  }

 private:
  Operand query() const {
    const Operand& x = heads_.query;
    const bool is_ready = is_tuned_
                              ? (x.dtype() == half_ || x.dtype() == heads_.dtype) && has_packs(x)
                              : is_single_or_half(x.dtype()) && x.shape().back() % pack == 0;
    return is_ready ? x : padded_copy(x, heads_.dtype);
  }

  Operand cache(const Operand& x) const {
    if (is_tuned_) {
      const bool is_ready =
          x.dtype() == half_ && has_packs(x) && x.view.strides[x.rank() - 2] >= x.shape().back();
      return is_ready ? x : padded_copy(decoded_cache(builder_, x), half_, factor_of(x));
    }
    if (is_readable_cache(x)) return x;
    return padded_copy(decoded_cache(builder_, x),
                       is_single_or_half(x.dtype()) ? x.dtype() : heads_.dtype);
  }

  Operand mask(const Operand& x) const {
    if (!is_tuned_) return x.dtype() == DType::f64 ? builder_.copy_of(x, DType::f32) : x;
    const bool is_boolean = x.dtype() == DType::boolean;
    const DType dtype = is_boolean || x.dtype() == half_ ? half_ : DType::f32;
    if (x.dtype() == dtype && has_aligned_rows(x.view, x.rank() - 1)) return x;
    const Expression distinct = x.with(without_repeats(x.view, 1));
    const Operand copy = builder_.aligned_temporary(dtype, distinct.shape());
    builder_.assign(copy,
                    is_boolean ? where(distinct, {0.0, dtype}, {-HUGE_VAL, dtype}) : distinct);
    return copy.broadcast(x.shape());
  }

  /// Zeros fill the last pack of each row.
  Operand padded_copy(const Operand& x, DType dtype, double divisor = 1) const {
    const size_t last = x.rank() - 1;
    const Term features = x.shape().back();
    const Term padded = round_up(features, pack);
    const Expression distinct = x.with(without_repeated_matrices(x.view));
    const Operand copy = builder_.temporary(dtype, distinct.shape().with_last({padded}));
    builder_.assign(copy.part(last, 0, features),
                    divisor == 1 ? distinct : distinct * distinct.like(1 / divisor));
    builder_.zero(copy.part(last, features, padded - features));
    return copy.broadcast(x.shape().with_last({padded}));
  }

  Builder& builder_;
  const Heads& heads_;
  bool is_tuned_;
  DType half_;
};

/// Gives the output, Q, K, V and any mask the axes of an Attention. The output has its stripes
/// before its last axis. False if they have too many axes, or are too far apart for one launch.
bool arrange_axes(std::vector<Operand>& own, const Limits& limits) {
  const size_t rows_axis = own[1].rank() - 2;
  const Term queries = own[1].shape()[rows_axis];
  const Term keys = own[2].shape()[rows_axis];
  const Term stripes = own[0].shape()[rows_axis + 1];
  const Term stripe_stride = own[0].view.strides[rows_axis + 1];
  own[0].view = remove_axis(own[0].view, rows_axis + 1);

  std::vector<Layout> views;
  views.reserve(own.size());
  for (const Operand& operand : own) views.push_back(operand.view);
  simplify_axes(views, 0, 3);
  if (views[0].rank() > Attention::sharer_axis + 3) return false;

  constexpr size_t after_queries = Attention::query_axis + 1;
  for (size_t slot = 0; slot < own.size(); ++slot) {
    Operand x = own[slot].with(views[slot]);
    while (x.rank() < Attention::sharer_axis + 3) x = x.expanded(0);
    x = slot < 2                       ? x.expanded(after_queries, keys)
        : slot == Attention::mask_slot ? x.expanded(x.rank())
                                       : x.expanded(Attention::query_axis, queries);
    own[slot] = x.expanded(Attention::stripe_axis, stripes);
  }
  own[0].view.strides[Attention::stripe_axis] = stripe_stride;
  return std::ranges::all_of(own, [&](const Operand& x) {
    return reaches_along(x.view, Attention::key_axis, limits) &&
           reaches_along(x.view, Attention::feature_axis, limits);
  });
}

/// `stripes` is an Attention's output, with its stripes before its last axis.
void blend(Builder& builder, const Operand& result, const Operand& stripes) {
  const size_t last = stripes.rank() - 1;
  const Term features = result.shape().back();
  const Operand sums = stripes.part(last, 0, features).turned();
  const auto of_tail = [&](int64_t place) {
    const Term first = stripes.shape().back() - Attention::stripe_tail;
    return stripes.part(last, first + place, 1).turned().broadcast(sums.shape());
  };
  builder.add({.kind = Blend{},
               .own = {sums, of_tail(0), of_tail(1)},
               .after = Elementwise::storing_result(result.expanded(last, sums.shape().back()),
                                                    result.dtype())});
}

/// A sink is a stripe of one key, whose value is zero.
void add_sinks(Builder& builder, const Operand& stripe, const Operand& sinks) {
  const Term length = stripe.shape().back();
  const Expression place = Expression::counter({length}, {1}, Attention::stripe_tail - length);
  const auto is_at = [&](int64_t in_tail) {
    return Expression(Op::equal, {place, place.like(in_tail)}).to(DType::f32);
  };
  builder.assign(
      stripe, where(is_at(0), Expression(sinks.expanded(sinks.rank())).to(DType::f32), is_at(1)));
}

}  // namespace

Operand decoded_cache(Builder& builder, const Operand& cache) {
  if (!is_quantized(cache.dtype())) return cache;
  const Operand blocks = cache.with(without_repeated_matrices(cache.view));
  const Operand values =
      builder.temporary(DType::f32, blocks.shape().with_last({features_of(cache)}));
  if (!blocks.view.empty()) decode(builder, values, blocks);
  return values.broadcast(cache.shape().with_last({features_of(cache)}));
}

bool attend_in_one_kernel(Builder& builder, const Heads& heads) {
  if (!suits_a_kernel(heads, builder.limits()) || is_quicker_in_products(heads)) return false;
  const Spread spread = spread_of(builder, heads);
  const Inputs inputs(builder, heads, spread);
  const bool is_striped = spread.stripes > 1 || heads.sinks;

  const size_t last = heads.output.rank() - 1;
  const Extents& shape = heads.output.shape();
  const Term padded = round_up(shape.back(), pack);
  const double factor = inputs.factor_of(heads.value);
  const bool is_in_place =
      factor == 1 &&
      (is_striped || (padded == shape.back() &&
                      has_aligned_rows(heads.output.view, last, result_alignment(heads.dtype))));
  const Operand result =
      is_in_place ? heads.output : builder.temporary(heads.dtype, shape.with_last({padded}));
  const Operand by_stripe = result.expanded(last, spread.stripes + (heads.sinks ? 1 : 0));
  const Operand stored =
      is_striped ? builder.temporary(DType::f32,
                                     by_stripe.shape().with_last({padded + Attention::stripe_tail}))
                 : by_stripe;

  std::vector<Operand> own = inputs.all();
  own.insert(own.begin(), stored.part(last, 0, spread.stripes));
  if (!arrange_axes(own, builder.limits())) return false;
  builder.add(
      {.kind = Attention{.kernel = spread.kernel,
                         .rows = spread.rows,
                         .scale = static_cast<float>(heads.scale * inputs.factor_of(heads.key)),
                         .causal_offset = heads.causal_offset,
                         .is_masked = heads.mask.has_value(),
                         .is_striped = is_striped,
                         .cap = static_cast<float>(heads.cap)},
       .own = own,
       .after = Elementwise::storing_result(own[0], stored.dtype()),
       .output_alignment = result_alignment(stored.dtype())});
  if (heads.sinks) add_sinks(builder, stored.part(last, spread.stripes, 1), *heads.sinks);
  if (is_striped) blend(builder, result, stored);
  if (!is_in_place) {
    const Expression values = result.part(last, 0, shape.back());
    builder.assign(heads.output, factor == 1 ? values : values * values.like(factor));
  }
  return true;
}

}  // namespace gpud::core::server
