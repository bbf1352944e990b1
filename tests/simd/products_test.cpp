// The CPU's products, in each instruction set that this processor has.

#include <hwy/targets.h>

#include <cmath>
#include <set>

#include "backends/cpu/simd/kernels.hpp"
#include "reference/blocks.hpp"
#include "reference/table.hpp"
#include "support/catch.hpp"

namespace gpud::test {
namespace {

namespace simd = core::cpu::simd;
using reference::Array, reference::Expected, reference::Real;

constexpr std::array plain_dtypes{DType::q4_0, DType::q5_0, DType::q5_1, DType::q8_0,
                                  DType::q4_k, DType::q5_k, DType::q6_k, DType::q4_1};

std::set<const simd::Kernels*> every_instruction_set() {
  std::set<const simd::Kernels*> all;
  for (int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left & -left);
    all.insert(&simd::kernels());
  }
  hwy::SetSupportedTargetsForTest(0);
  return all;
}

/// Gives [vectors, rows].
template <class Element>
Array multiply(simd::Product<Element> kernel, const simd::Matrix& matrix,
               const std::vector<Element>& elements, int64_t count) {
  std::vector sums(count, std::vector<float>(matrix.rows + simd::band_rows));
  std::vector<const Element*> vectors;
  std::vector<float*> starts;
  for (int64_t v = 0; v < count; ++v) {
    vectors.push_back(&elements[v * elements.size() / count]);
    starts.push_back(sums[v].data());
  }
  kernel(matrix, vectors, starts.data());
  Array result{DType::f32, {count, matrix.rows}, {}};
  for (const float* own : starts) result.values.insert(result.values.end(), own, own + matrix.rows);
  return result;
}

/// An array of two axes, as the kernels take it.
struct Stored {
  explicit Stored(const Array& array) : bytes(encode(array)) {
    const auto dtype = static_cast<core::DType>(array.dtype);
    matrix = {dtype, reinterpret_cast<const std::byte*>(bytes.data()), array.shape[0],
              array.shape[1] * info(dtype).block_length, array.shape[1] * size_of(dtype)};
  }

  std::vector<char> bytes;
  simd::Matrix matrix;
};

std::vector<float> floats_of(const Array& x) {
  return {x.values.begin(), x.values.end()};
}

Array multiply_rounded(const simd::Kernels& kernels, const simd::Matrix& matrix, const Array& x) {
  std::vector<simd::RoundedPart> parts(x.values.size() / simd::RoundedPart::length);
  REQUIRE(kernels.round_vector(floats_of(x).data(), std::ssize(x.values), parts.data()));
  return multiply(kernels.multiply_blocks_by_rounded, matrix, parts, x.shape[0]);
}

/// Makes each part whole multiples of a power of two, up to 127, which rounding keeps. Some are
/// zero.
Array coarsened(Array x) {
  for (size_t i = 0; i < x.values.size(); ++i) {
    const size_t part = i / simd::RoundedPart::length;
    const Real code =
        i % simd::RoundedPart::length == part % 32 ? -127 : std::round(127 * x.values[i]);
    x.values[i] = part % 7 == 6 ? 0 : std::ldexp(code, static_cast<int>(part % 3));
  }
  return x;
}

/// Moves the values of coarsened() by less than rounding takes back.
Array nudged(Array x) {
  for (size_t i = 0; i < x.values.size(); ++i) {
    const size_t part = i / simd::RoundedPart::length;
    if (x.values[i] != 0 && std::abs(x.values[i]) < 126)
      x.values[i] += (part % 2 == 0 ? 0.375 : -0.375);
  }
  return x;
}

TEST_CASE("quantized rows are multiplied, by vectors as they are and rounded") {
  std::mt19937 random(1);
  for (const DType dtype : all_dtypes()) {
    if (!is_quantized(dtype)) continue;
    const int64_t length = reference::values_in_block(dtype);
    for (const auto& [vectors, rows, depth] : {std::array<int64_t, 3>{1, 35, 544}, {8, 3, 256}}) {
      const Array weight = reference::random_blocks(dtype, {rows, depth / length}, random);
      const Stored stored(weight);
      const Array x =
          coarsened(reference::random_array(DType::f32, {vectors, stored.matrix.depth}, random));
      const Array fine = nudged(x);
      const Expected coarse_product = reference::result_of({"quantized_matmul", {x, weight}, {}});
      const Expected product = reference::result_of({"quantized_matmul", {fine, weight}, {}});
      for (const simd::Kernels* kernels : every_instruction_set()) {
        CAPTURE(kernels->instruction_set, reference::label_of(dtype), vectors);
        CHECK(
            difference(multiply(kernels->multiply_blocks, stored.matrix, floats_of(fine), vectors),
                       product) == "none");
        CHECK(difference(multiply_rounded(*kernels, stored.matrix, fine), coarse_product) ==
              "none");
      }
    }
  }
}

TEST_CASE("the largest codes overflow no integer sum") {
  for (const DType dtype : plain_dtypes) {
    // Every bit is set, but for the high bytes of the factors.
    Array weight{dtype,
                 {1, 1},
                 std::vector<Real>(reference::bytes_of(dtype), dtype == DType::q8_0 ? 0x7f : 0xff)};
    weight.values[1] = 0x30;
    weight.values[dtype == DType::q6_k ? 209 : 3] = 0x30;
    const Stored stored(weight);
    for (const Real value : {127, -127}) {
      const Array x{DType::f32, {1, stored.matrix.depth}, std::vector(stored.matrix.depth, value)};
      const Expected product = reference::result_of({"quantized_matmul", {x, weight}, {}});
      for (const simd::Kernels* kernels : every_instruction_set()) {
        CAPTURE(kernels->instruction_set, reference::label_of(dtype), value);
        CHECK(difference(multiply_rounded(*kernels, stored.matrix, x), product) == "none");
      }
    }
  }
}

TEST_CASE("a vector that is not finite, or is extreme, is not rounded") {
  for (const simd::Kernels* kernels : every_instruction_set()) {
    for (const float value : {NAN, -NAN, INFINITY, -INFINITY, 3e38F, 1e-40F}) {
      CAPTURE(kernels->instruction_set, value);
      std::array<float, 64> values{};
      values[53] = value;
      std::array<simd::RoundedPart, 2> parts;
      CHECK(!kernels->round_vector(values.data(), values.size(), parts.data()));
    }
  }
}

TEST_CASE("a row's bits do not depend on the rows and vectors beside it") {
  std::mt19937 random(2);
  const Stored stored(reference::random_blocks(DType::q4_k, {21, 3}, random));
  simd::Matrix last_row = stored.matrix;
  last_row.first += 20 * last_row.stride;
  last_row.rows = 1;
  const Array x = reference::random_array(DType::f32, {3, 768}, random);
  const Array last_vector{DType::f32, {1, 768}, {x.values.end() - 768, x.values.end()}};
  for (const simd::Kernels* kernels : every_instruction_set()) {
    CAPTURE(kernels->instruction_set);
    CHECK(multiply_rounded(*kernels, stored.matrix, x).values.back() ==
          multiply_rounded(*kernels, last_row, last_vector).values.back());
  }
}

/// Multiplies the rows of `matrix`, stored by rows and by columns.
void check_halves(const Array& matrix, const Array& x) {
  const int64_t rows = matrix.shape[0];
  const int64_t depth = matrix.shape[1];
  Array turned{matrix.dtype, {depth, rows}, {}};
  for (int64_t i = 0; i < rows * depth; ++i)
    turned.values.push_back(matrix.values[i % rows * depth + i / rows]);
  const Expected product = reference::matmul(x, turned, DType::f32, DType::f32);
  const Stored by_rows(matrix);
  Stored by_columns(turned);
  std::swap(by_columns.matrix.rows, by_columns.matrix.depth);
  for (const simd::Kernels* kernels : every_instruction_set()) {
    CAPTURE(kernels->instruction_set, reference::label_of(matrix.dtype), rows, depth);
    CHECK(difference(multiply(kernels->multiply_rows, by_rows.matrix, floats_of(x), x.shape[0]),
                     product) == "none");
    CHECK(
        difference(multiply(kernels->multiply_columns, by_columns.matrix, floats_of(x), x.shape[0]),
                   product) == "none");
  }
}

TEST_CASE("f16 and bf16 matrices are multiplied") {
  std::mt19937 random(3);
  for (const DType dtype : {DType::f16, DType::bf16}) {
    for (const auto& [vectors, rows, depth] :
         {std::array<int64_t, 3>{7, 37, 83}, {8, 16, 64}, {1, 3, 4200}}) {
      check_halves(reference::random_array(dtype, {rows, depth}, random),
                   reference::random_array(DType::f32, {vectors, depth}, random));
    }
    Array edges = reference::edge_values(dtype);
    edges.shape = {std::ssize(edges.values), 1};
    check_halves(edges, {DType::f32, {1, 1}, {1}});
  }
}

}  // namespace
}  // namespace gpud::test
