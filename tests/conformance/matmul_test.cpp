#include <cmath>

#include "conformance/rig.hpp"

namespace gpud::test {
namespace {

using enum Layout;

void check_matmul(Rig& rig, DType dtype, const Shape& a_shape, const Shape& b_shape,
                  std::array<Layout, 3> layouts = {}) {
  CAPTURE(name_of(dtype), a_shape, b_shape, layouts);
  const Array a = rig.random_array(dtype, a_shape);
  const Array b = rig.random_array(dtype, b_shape);
  const Expected expected = reference::matmul(a, b, dtype, dtype);
  const Placed output = rig.place_output(expected, layouts[2]);
  apply_into(output.tensor(), "matmul",
             {rig.place(a, layouts[0]).tensor(), rig.place(b, layouts[1]).tensor()});
  CHECK_MATCHES(output.download(), expected);
}

TEST_CASE("matmul takes every numeric dtype, with either operand transposed", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : rig.sampled_dtypes(false)) {
    for (const Layout a : {contiguous, transposed, padded}) {
      for (const Layout b : {contiguous, transposed})
        check_matmul(rig, dtype, {37, 45}, {45, 70}, {a, b, a});
    }
    if (is_float(dtype)) check_matmul(rig, dtype, {136, 64}, {64, 144});
  }
}

TEST_CASE("matmul is right at the edges of its tiles", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const auto& [m, n, k] : {std::array<int64_t, 3>{1, 1, 1},
                                {16, 500, 64},
                                {130, 293, 237},
                                {128, 128, 16},
                                {129, 127, 17},
                                {65, 257, 15},
                                {1, 300, 33},
                                {300, 1, 33},
                                {70, 70, 1}}) {
    for (const Layout layout : {contiguous, transposed}) {
      check_matmul(rig, DType::f32, {m, k}, {k, n}, {layout, layout, contiguous});
    }
  }
}

TEST_CASE("a product with few results is right whether or not its long k splits evenly") {
  FOR_EACH_DEVICE();
  for (const DType dtype : {DType::f32, DType::f16, DType::i8}) {
    for (const int64_t k : {256, 257, 1000, 4096, 64 * 67, 9001}) {
      check_matmul(rig, dtype, {3, k}, {k, 5}, {contiguous, transposed, padded});
      check_matmul(rig, dtype, {40, k}, {k, 33}, {transposed, contiguous, contiguous});
    }
  }
}

TEST_CASE("a matrix times a vector is right in every layout", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : rig.sampled_dtypes(false)) {
    for (const Layout layout : {contiguous, transposed, padded}) {
      check_matmul(rig, dtype, {2, 72, 1064}, {1064}, {layout, layout, layout});
    }
    // Aligned rows that end within a pack.
    const Array a = rig.random_array(dtype, {24, 40});
    const Tensor part = rig.upload(a).slice(0, 0, 21).slice(1, 0, 37);
    for (const Tensor& matrix : {part, part.matrix_transpose()}) {
      const Array x = rig.random_array(dtype, {matrix.shape()[1]});
      CHECK_MATCHES(download(matmul(matrix, rig.upload(x))),
                    reference::matmul(download(matrix), x, dtype, dtype));
    }
  }
}

TEST_CASE("matmul broadcasts batches over any layouts") {
  FOR_EACH_DEVICE();
  for (int trial = 0; trial < 80; ++trial) {
    const int64_t k = rig.between(1, 20);
    Shape a{rig.between(1, trial % 3 == 0 ? 1 : 12), k};
    Shape b{k, rig.between(1, 12)};
    for (int axis = 0; axis < trial % 3; ++axis) {
      const int64_t extent = rig.between(1, 4);
      a.insert(a.begin(), rig.between(0, 2) == 0 ? 1 : extent);
      if (trial % 4 != 0) b.insert(b.begin(), rig.between(0, 2) == 0 ? 1 : extent);
    }
    check_matmul(rig, DType::f32, a, b, {rig.any_layout(), rig.any_layout(), rig.any_layout()});
  }
  check_matmul(rig, DType::f32, {2, 1, 2, 1, 2, 1, 3, 4}, {1, 2, 1, 2, 1, 2, 4, 5});
}

TEST_CASE("a batch may be longer than one axis of a grid", "[long]") {
  FOR_EACH_DEVICE();
  check_matmul(rig, DType::f32, {70000, 1, 2}, {70000, 2, 1});
  check_matmul(rig, DType::f32, {70000, 2, 1}, {70000, 1, 2});
}

TEST_CASE("matmul takes vectors and empty matrices") {
  FOR_EACH_DEVICE();
  for (const auto& [a, b] : {std::pair<Shape, Shape>{{9}, {9}},
                             {{9}, {9, 4}},
                             {{4, 9}, {9}},
                             {{9}, {2, 9, 4}},
                             {{2, 4, 9}, {9}},
                             {{0, 3}, {3, 2}},
                             {{2, 0}, {0, 3}},
                             {{0, 2, 3}, {3, 1}}}) {
    check_matmul(rig, DType::f32, a, b);
  }
}

TEST_CASE("a deep matmul counts every term once", "[long]") {
  FOR_EACH_DEVICE();
  check_matmul(rig, DType::i32, {3, 100003}, {100003, 5});
  check_matmul(rig, DType::f32, {70, 9001}, {9001, 66}, {contiguous, transposed, padded});
  check_matmul(rig, DType::f16, {5, 20000}, {20000, 3});
}

TEST_CASE("f16 products accumulate in f32", "[kernels]") {
  FOR_EACH_DEVICE();
  const Tensor value = rig.upload({DType::f16, {}, {32}});
  const Tensor product =
      gpud::apply("matmul", {value.broadcast_to({64, 256}), value.broadcast_to({256, 64})},
                  {{"dtype", DType::f32}});
  CHECK(download(product).values == std::vector<Real>(size_t{64} * 64, 262144));
}

TEST_CASE("f32 is never narrowed", "[kernels]") {
  FOR_EACH_DEVICE();
  constexpr int64_t side = 256;
  const Array a{DType::f32, {side, side}, std::vector<Real>(side * side, 1 + 0x1p-12L)};
  Array identity{DType::f32, {side, side}, std::vector<Real>(side * side)};
  for (int64_t i = 0; i < side; ++i) identity.values[i * side + i] = 1;
  CHECK_MATCHES(download(matmul(rig.upload(a), rig.upload(identity))), (Expected{a, {}}));
}

TEST_CASE("NaN and infinities reach only their own rows and columns", "[kernels]") {
  FOR_EACH_DEVICE();
  Array a = rig.random_array(DType::f32, {5, 7});
  Array b = rig.random_array(DType::f32, {7, 6});
  a.values.back() = INFINITY;
  b.values.back() = NAN;
  CHECK_MATCHES(download(matmul(rig.upload(a), rig.upload(b))),
                reference::matmul(a, b, DType::f32, DType::f32));
}

TEST_CASE("matmul promotes its inputs, and may be written over them") {
  FOR_EACH_DEVICE();
  const Array a = rig.random_array(DType::f32, {90, 90});
  const Array b = rig.random_array(DType::u8, {90, 90});
  const Tensor tensor = rig.upload(a);
  apply_into(tensor, "matmul", {tensor, rig.upload(b)});
  CHECK_MATCHES(download(tensor), reference::matmul(a, b, DType::f32, DType::f32));
}

TEST_CASE("the same matmul gives the same bits", "[long]") {
  FOR_EACH_DEVICE();
  const Tensor a = rig.upload(rig.random_array(DType::f32, {70, 3000}));
  const Array first = download(matmul(a, a.matrix_transpose()));
  CHECK_MATCHES(download(matmul(a, a.matrix_transpose())), (Expected{first, {}}));
}

TEST_CASE("a few 16-bit vectors times a weight whose rows run along k") {
  FOR_EACH_DEVICE();
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const Array x = rig.random_array(dtype, {3, 5, 1100});
    const Array weight = rig.random_array(dtype, {1100, 7});
    const Tensor stored = gpud::apply("copy", {rig.upload(weight).matrix_transpose()});
    CHECK_MATCHES(download(gpud::matmul(rig.upload(x), stored.matrix_transpose())),
                  reference::matmul(x, weight, dtype, dtype));
  }
}

}  // namespace
}  // namespace gpud::test
