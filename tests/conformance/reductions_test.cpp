// The reductions besides sum, which they share their planning with.

#include <cmath>
#include <numeric>

#include "conformance/rig.hpp"

namespace gpud::test {
namespace {

/// Rows longer than one fold, so that partial results are used.
constexpr int64_t row_count = 6;
constexpr int64_t row_length = 9001;

/// `usual` everywhere, except at one random place in each row.
Array rows_of(Rig& rig, DType dtype, Real usual, const std::array<Real, row_count>& exceptions) {
  Array array{dtype, {row_count, row_length}, std::vector(row_count * row_length, usual)};
  for (int64_t row = 0; row < row_count; ++row) {
    array.values[row * row_length + rig.between(0, row_length - 1)] =
        convert_value(exceptions[row], DType::f64, dtype);
  }
  return array;
}

void check_rows(Rig& rig, const char* op, const Array& x, DType dtype,
                const std::function<Real(Real, Real)>& combine) {
  INFO(op << " of " << name_of(x.dtype));
  Expected expected{{dtype, {row_count}, {}}, {}};
  for (auto row = x.values.begin(); row != x.values.end(); row += row_length) {
    expected.array.values.push_back(std::accumulate(row + 1, row + row_length, *row, combine));
  }
  std::vector<Attribute> attributes{{"axis", -1}};
  if (op == std::string("prod")) attributes.emplace_back("dtype", dtype);
  CHECK_MATCHES(download(gpud::apply(op, {rig.place(x, rig.any_layout()).tensor()}, attributes)),
                expected);
}

TEST_CASE("min and max find one element, and keep NaN", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : rig.sampled_dtypes()) {
    // Of the wrong sign, so that an identity of 0 would show.
    const Real below = convert_value(-2, DType::f64, dtype);
    const std::array<Real, row_count> exceptions{-3, -1, 1, NAN, INFINITY, -INFINITY};
    check_rows(rig, "max", rows_of(rig, dtype, below, exceptions), dtype,
               [](Real a, Real b) { return std::isnan(b) ? b : std::max(a, b); });
    check_rows(rig, "min", rows_of(rig, dtype, 1, exceptions), dtype,
               [](Real a, Real b) { return std::isnan(b) ? b : std::min(a, b); });
  }
}

TEST_CASE("any and all take anything but zero as true") {
  FOR_EACH_DEVICE();
  for (const DType dtype : rig.sampled_dtypes()) {
    const std::array<Real, row_count> exceptions{0, 0.5, 1, NAN, -1, 256};
    check_rows(rig, "any", rows_of(rig, dtype, 0, exceptions), DType::boolean,
               [](Real a, Real b) { return a != 0 || b != 0; });
    check_rows(rig, "all", rows_of(rig, dtype, 1, exceptions), DType::boolean,
               [](Real a, Real b) { return a != 0 && b != 0; });
  }
}

TEST_CASE("prod takes every numeric dtype") {
  FOR_EACH_DEVICE();
  for (const DType dtype : rig.sampled_dtypes(false)) {
    Array x = rows_of(rig, dtype, 1, {0, 0.5, 3, NAN, 7, 20});
    for (int64_t row = 0; row < row_count; ++row) x.values[row * row_length + row_length - 1] *= 2;
    check_rows(rig, "prod", x, dtype, std::multiplies<Real>());
  }
}

TEST_CASE("reductions over nothing") {
  FOR_EACH_DEVICE();
  const auto over = [&](const char* op, int64_t axis) {
    return gpud::apply(op, {rig.session.zeros(DType::f32, {2, 0})}, {{"axis", axis}})
        .to_vector<int>();
  };
  CHECK(over("prod", 1) == std::vector{1, 1});
  CHECK(over("all", 1) == std::vector{1, 1});
  CHECK(over("any", 1) == std::vector{0, 0});
  CHECK(over("max", 0).empty());
  CHECK_ERROR(over("min", 1), "invalid", "min: is not defined over an empty axis");
}

}  // namespace
}  // namespace gpud::test
