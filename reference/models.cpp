#include <algorithm>
#include <cmath>

#include "reference/blocks.hpp"
#include "reference/table.hpp"

namespace gpud::reference {
namespace {

/// Each score's distance below the largest, and the sum of the exponentials of those.
struct Exponentials {
  explicit Exponentials(const Line& scores) {
    Real largest = -INFINITY;
    for (const Real score : scores) largest = std::max(largest, score);
    for (const Real score : scores) {
      shifted.push_back(score - largest);
      sum += std::exp(score - largest);
    }
  }

  /// That of weight i relative to it, which is also the absolute error of its logarithm.
  Real error(size_t i, DType dtype) const {
    if (std::isinf(shifted[i])) return 0;  // it is masked
    return summing_error(static_cast<Real>(shifted.size()), dtype) +
           (48 + 4 * std::abs(shifted[i])) * working_roundoff(dtype);
  }

  Real weight(size_t i) const { return std::exp(shifted[i]) / sum; }

  Line shifted;
  Real sum = 0;
};

Expected softmax(const Call& call, bool takes_log) {
  const DType dtype = as_float(call.inputs[0].dtype);
  const Array x = converted(call.inputs[0], dtype);
  return map_lines(x, call.list("axis", {-1}), dtype, x.shape, [&](const Line& line) {
    const Exponentials terms(line);
    std::vector<Estimate> results(line.size());
    for (size_t i = 0; i < line.size(); ++i) {
      const Real error = terms.error(i, dtype);
      const Real log_sum = std::log(terms.sum);
      results[i] =
          takes_log
              ? Estimate{terms.shifted[i] - log_sum, error + 16 * working_roundoff(dtype) * log_sum}
              : Estimate{terms.weight(i), error * terms.weight(i) + least_normal(dtype)};
    }
    return results;
  });
}

Expected norm(const Call& call, bool centres) {
  const DType dtype = as_float(call.inputs[0].dtype);
  const Array x = converted(call.inputs[0], dtype);
  const Real unit = working_roundoff(dtype);
  const Real eps = call.real("eps", centres ? 1e-5L : 2 * unit);
  const Expected plain =
      map_lines(x, call.list("axis", {-1}), dtype, x.shape, [&](const Line& line) {
        const Estimate centre = centres ? mean_of(line, dtype) : Estimate{};
        const Estimate spread = spread_of(line, centre, static_cast<Real>(line.size()), dtype);
        const Real deviation = std::sqrt(spread.value + eps);
        const Real error = spread.slack / (spread.value + eps) + 16 * unit;
        std::vector<Estimate> results;
        results.reserve(line.size());
        for (const Real value : line) {
          const Real scaled = (value - centre.value) / deviation;
          results.push_back({scaled, centre.slack / deviation + error * std::abs(scaled)});
        }
        return results;
      });
  return tabulate(dtype, x.shape, [&](const Shape& index) {
    const size_t at = position(x.shape, index);
    const Real weight = call.inputs.size() > 1 ? element(call.inputs[1], index) : 1;
    const Real bias = call.inputs.size() > 2 ? element(call.inputs[2], index) : 0;
    return Estimate{plain.array.values[at] * weight + bias,
                    plain.slack[at] * std::abs(weight) + 2 * unit * std::abs(bias)};
  });
}

Expected rotary_embedding(const Call& call) {
  const DType dtype = as_float(call.inputs[0].dtype);
  const Array x = converted(call.inputs[0], dtype);
  const int64_t half = call.integer("rotary_dim", x.shape.back()) / 2;
  const bool interleaved = call.integer("interleaved") != 0;
  return tabulate(dtype, x.shape, [&](Shape index) {
    const int64_t at = index.back();
    const Real own = element(x, index);
    if (at >= 2 * half) return Estimate{own};
    const int64_t pair = interleaved ? at / 2 : at % half;
    const bool is_first = interleaved ? at % 2 == 0 : at < half;
    index.back() += (is_first ? 1 : -1) * (interleaved ? 1 : half);
    const Real other = element(x, index);

    const bool is_given = call.inputs.size() > 2;
    const Real frequency =
        is_given ? call.inputs[2].values[pair]
                 : std::pow(call.real("base", 10000), -static_cast<Real>(pair) / half);
    index.pop_back();
    const Real angle = element(call.inputs[1], index) * frequency;
    const Real frequency_error = is_given ? 2 : 16 + 4 * std::abs(std::log(frequency));
    const Real error = (20 + frequency_error * std::abs(angle)) * working_roundoff(dtype);
    return Estimate{own * std::cos(angle) + (is_first ? -other : other) * std::sin(angle),
                    error * (std::abs(own) + std::abs(other))};
  });
}

class Attention {
 public:
  explicit Attention(const Call& call)
      : call_(call),
        query_(call.inputs[0]),
        key_(decoded(call.inputs[1])),
        value_(decoded(call.inputs[2])),
        dtype_(as_float(promoted({query_, key_, value_}))),
        factor_dtype_(dtype_),
        rows_(query_.shape.begin(), query_.shape.end() - 1) {
    for (Array* input : {&query_, &key_, &value_}) *input = converted(*input, dtype_);
    if (const DType stored = call.inputs[1].dtype;
        dtype_ == DType::f32 && call.integer("fast") != 0) {
      if (stored == DType::f16 || stored == DType::bf16) factor_dtype_ = stored;
      if (has_blocks(stored)) factor_dtype_ = DType::f16;
    }
    for (size_t axis = 0; axis + 1 < rows_.size(); ++axis) {
      if (rows_[axis] == 1) rows_[axis] = key_.shape[axis];
      if (rows_[axis] == 1) rows_[axis] = value_.shape[axis];
    }
  }

  Expected result() const {
    Expected expected{{dtype_, rows_, {}}, {}};
    expected.array.shape.push_back(value_.shape.back());
    for_each_index(rows_, [&](const Shape& row) { append_row(row, expected); });
    return expected;
  }

 private:
  static Array decoded(const Array& cache) {
    if (!has_blocks(cache.dtype)) return cache;
    return quantized_references().at("dequantize")({"dequantize", {cache}, {}}).array;
  }

  /// How far a factor may move when `fast` rounds it. Decoded blocks reach f16's subnormals early.
  Real rounding_of(Real factor) const {
    return factor_dtype_ == dtype_
               ? 0
               : std::max(std::abs(factor), 0x1p-7L) * unit_roundoff(factor_dtype_);
  }

  /// The matrix of `array` that serves a row of the result.
  const Real* matrix_of(const Array& array, Shape row) const {
    const size_t leading = row.size() - 1;
    if (leading > 0) row[leading - 1] /= rows_[leading - 1] / array.shape[leading - 1];
    row.back() = 0;
    row.push_back(0);
    return array.values.data() + position(array.shape, row);
  }

  Estimate score(const Shape& row, int64_t key) const {
    if (call_.integer("is_causal") != 0 && key > row.back() + call_.integer("offset")) {
      return {-INFINITY};
    }
    Real added = 0;
    if (call_.inputs.size() > 3) {
      Shape index = row;
      index.push_back(key);
      added = element(call_.inputs[3], index);
      if (call_.inputs[3].dtype == DType::boolean) added = added != 0 ? 0 : -INFINITY;
    }
    const int64_t depth = query_.shape.back();
    const Real* query = matrix_of(query_, row) + row.back() * depth;
    const Real* keys = matrix_of(key_, row);
    Total total(dtype_);
    Real moved = 0;
    for (int64_t i = 0; i < depth; ++i) {
      const Real other = keys[key * depth + i];
      total.add(query[i], other);
      moved += rounding_of(query[i]) * std::abs(other) + rounding_of(other) * std::abs(query[i]);
    }
    const Estimate product = total.stored_as(dtype_);
    const Real scale = call_.real("scale", 1 / std::sqrt(static_cast<Real>(depth)));
    const Real roundings = 4 * (std::abs(scale * product.value) + std::abs(added));
    const Real cap = call_.real("softcap", 0);
    const Real scaled = scale * product.value;
    return {(cap == 0 ? scaled : cap * std::tanh(scaled / cap)) + added,
            std::abs(scale) * (product.slack + moved) + roundings * working_roundoff(dtype_)};
  }

  void append_row(const Shape& row, Expected& expected) const {
    Line scores;
    Real score_error = 0;
    for (int64_t key = 0; key < key_.shape[row.size() - 1]; ++key) {
      const Estimate found = score(row, key);
      scores.push_back(found.value);
      if (std::isfinite(found.value)) score_error = std::max(score_error, found.slack);
    }
    const size_t keys = scores.size();
    if (call_.inputs.size() > 4) scores.push_back(element(call_.inputs[4], row));
    const bool sees_nothing = std::ranges::count(scores, -INFINITY) == std::ssize(scores);
    const Exponentials terms(scores);
    // The weights are rounded to the storage type, where f16's smallest are subnormal.
    const Real least = factor_dtype_ == DType::f16 ? 0x1p-25L : least_normal(dtype_);
    const Real error = 2 * score_error + unit_roundoff(factor_dtype_) +
                       summing_error(static_cast<Real>(scores.size()), dtype_);
    const int64_t width = value_.shape.back();
    const Real* values = matrix_of(value_, row);
    std::vector<Estimate> sums(width);
    for (size_t key = 0; key < keys && !sees_nothing; ++key) {
      const Real weight = terms.weight(key);
      const Real slack = weight == 0 ? 0 : weight * (error + terms.error(key, dtype_)) + least;
      for (int64_t i = 0; i < width; ++i) {
        const Real value = values[key * width + i];
        sums[i].value += weight * value;
        sums[i].slack += slack * std::abs(value) + weight * rounding_of(value);
      }
    }
    for (const Estimate& sum : sums) expected.append(sum);
  }

  const Call& call_;
  Array query_, key_, value_;
  DType dtype_;
  DType factor_dtype_;  // what the factors of both products may be rounded to
  Shape rows_;          // the result's shape without its last axis
};

}  // namespace

References model_references() {
  return {
      {"matmul",
       [](const Call& call) {
         const DType dtype = promoted(call.inputs);
         return matmul(call.inputs[0], call.inputs[1], dtype, call.dtype_or(dtype));
       }},
      {"softmax", [](const Call& call) { return softmax(call, false); }},
      {"log_softmax", [](const Call& call) { return softmax(call, true); }},
      {"layer_norm", [](const Call& call) { return norm(call, true); }},
      {"rms_norm", [](const Call& call) { return norm(call, false); }},
      {"rotary_embedding", rotary_embedding},
      {"scaled_dot_product_attention", [](const Call& call) { return Attention(call).result(); }},
  };
}

}  // namespace gpud::reference
