// take, take_along_axis, index_copy and index_add.

#include "conformance/checks.hpp"

namespace gpud::test {
namespace {

/// Valid for an axis of this extent, counting from either end.
Array random_indices(Rig& rig, const Shape& shape, int64_t extent, DType dtype = DType::i32) {
  Array indices{dtype, shape, Line(count_of(shape))};
  const int64_t least = reference::is_unsigned(dtype) ? 0 : -extent;
  for (Real& index : indices.values) index = static_cast<Real>(rig.between(least, extent - 1));
  return indices;
}

/// Each of the ops, along the first axis of a table with 5 columns.
std::vector<Call> row_calls(Rig& rig, const Array& table, const Array& indices) {
  const Attribute first{"axis", 0};
  const int64_t count = indices.shape[0];
  return {{"take", {table, indices}, {first}},
          {"take_along_axis", {table, {indices.dtype, {count, 1}, indices.values}}, {first}},
          {"index_copy", {table, indices, rig.random_array(table.dtype, {count, 5})}, {first}},
          {"index_add", {table, indices, rig.random_array(table.dtype, {count, 5})}, {first}}};
}

TEST_CASE("indices have any integer dtype, on every device", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : {DType::i32, DType::i64, DType::i8, DType::u8}) {
    // Past 127 and 255, so that an index which is widened wrongly, or too late, shows.
    Array indices = random_indices(rig, {19}, 128, dtype);
    indices.values[0] = dtype == DType::u8 ? 255 : -128;
    for (const Call& call : row_calls(rig, rig.random_array(DType::f32, {300, 5}), indices)) {
      check_call(rig, call);
    }
  }
}

TEST_CASE("take puts indices of any shape in place of any axis", "[kernels]") {
  FOR_EACH_DEVICE();
  const Array x = rig.random_array(DType::f32, {3, 5, 7});
  for (const int64_t axis : {0, 1, -1}) {
    for (const Shape& shape : {Shape{}, {0}, {11}, {2, 3}}) {
      const Array indices = random_indices(rig, shape, x.shape[(axis + 3) % 3]);
      check_call(rig, {"take", {x, indices}, {{"axis", axis}}}, rig.any_layout());
    }
  }
}

TEST_CASE("take_along_axis broadcasts the other axes both ways") {
  FOR_EACH_DEVICE();
  const Array x = rig.random_array(DType::f32, {1, 5, 7});
  for (const Shape& shape : {Shape{1, 9, 7}, {3, 2, 1}, {3, 1, 7}, {1, 0, 7}}) {
    check_call(rig, {"take_along_axis", {x, random_indices(rig, shape, 5)}, {{"axis", 1}}},
               rig.any_layout());
  }
}

TEST_CASE("of repeated indices, index_copy keeps the last", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const int64_t count : {0, 1, 1000}) {
    const Call call{"index_copy",
                    {rig.random_array(DType::u8, {2, 7, 3}), random_indices(rig, {count}, 6),
                     rig.random_array(DType::u8, {2, count, 3})},
                    {{"axis", 1}}};
    check_call(rig, call, Layout::scattered);
    check_over_input(rig, call, 0);
  }
}

TEST_CASE("index_add sums all the terms of repeated indices, and rounds once", "[kernels]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : {DType::f32, DType::f16, DType::i8}) {
    for (const int64_t count : {0, 1, 5, 257, 896, 1100}) {
      const Call call{"index_add",
                      {rig.random_array(dtype, {2, 7, 3}), random_indices(rig, {count}, 6),
                       rig.random_array(dtype, {2, count, 3})},
                      {{"axis", 1}}};
      check_call(rig, call, Layout::scattered);
      check_over_input(rig, call, 0);
    }
  }
}

TEST_CASE("index_add takes tables and lists of any proportions", "[long]") {
  FOR_EACH_DEVICE();
  const struct {
    int64_t rows, columns, count, named_rows;
  } cases[] = {{300, 130, 700, 300},      // more columns than a group has
               {5000, 3, 9000, 5000},     // more indices than it looks at together
               {5000, 3, 9000, 1},        // and than it can list
               {2, 1, 70001, 2},          // many parts
               {100, 3, 17000, 1},        // short parts, and a rest
               {300000, 1, 66000, 900}};  // too many of both for a tally
  for (const auto& [rows, columns, count, named_rows] : cases) {
    CAPTURE(rows, columns, count, named_rows);
    Array table = rig.random_array(DType::f32, {rows, columns});
    table.values[rows / 2 * columns] = -0.0;
    const Call call{"index_add",
                    {table, random_indices(rig, {count}, named_rows),
                     rig.random_array(DType::f32, {count, columns})},
                    {{"axis", 0}}};
    check_call(rig, call);
    CHECK(run_call(rig, call).to_vector<float>() == run_call(rig, call).to_vector<float>());
  }
}

TEST_CASE("index_add of a few terms in place rounds once, and leaves the rest alone", "[long]") {
  FOR_EACH_DEVICE();
  const int64_t rows = rig.device.kind == "gpu" ? 1 << 20 : 1 << 15;
  for (const DType dtype : {DType::f32, DType::f16}) {
    check_over_input(rig,
                     {"index_add",
                      {rig.random_array(dtype, {rows, 6}), random_indices(rig, {40}, 9),
                       rig.random_array(dtype, {40, 6})},
                      {{"axis", 0}}},
                     0);
  }
}

TEST_CASE("index_add leaves the sign of a zero that gets no term") {
  FOR_EACH_DEVICE();
  for (const int64_t count : {3, 3000}) {
    check_call(rig, {"index_add",
                     {{DType::f32, {2}, {-0.0, -0.0}},
                      {DType::i32, {count}, Line(count)},
                      rig.random_array(DType::f32, {count})}});
  }
}

TEST_CASE("index_copy in place may take its source from the same tensor") {
  FOR_EACH_DEVICE();
  const Tensor x = rig.session.upload({4}, std::vector<float>{1, 2, 3, 4});
  const Tensor indices = rig.session.upload({3}, std::vector{1, 2, 3});
  apply_into(x, "index_copy", {x, indices, x.slice(0, 0, 3)});
  CHECK(x.to_vector<float>() == std::vector<float>{1, 1, 2, 3});
}

TEST_CASE("tables and index lists may be larger than a binding", "[long]") {
  FOR_EACH_DEVICE();
  for (const auto& [extent, count] : {std::pair<int64_t, int64_t>{9001, 23}, {7, 9001}}) {
    Array indices = random_indices(rig, {count}, extent, DType::i64);
    indices.values[0] = -1;
    indices.values[1] = 0;
    for (const Call& call : row_calls(rig, rig.random_array(DType::f32, {extent, 5}), indices)) {
      check_call(rig, call);
      check_call(rig, call, Layout::transposed);
    }
  }
}

TEST_CASE("an index out of range is that client's error, and nothing is written", "[kernels]") {
  FOR_EACH_DEVICE();
  const Array table = rig.random_array(DType::f32, {7, 5});
  Rig neighbour(rig.device.id);
  const Tensor neighbours_table = neighbour.upload(table);
  neighbour.session.sync();

  // The low word of the wide ones is a valid index.
  for (const auto& [dtype, wild] : {std::pair<DType, int64_t>{DType::i32, 7},
                                    {DType::i32, -8},
                                    {DType::i32, INT32_MAX},
                                    {DType::i32, INT32_MIN},
                                    {DType::u8, 255},
                                    {DType::i64, (int64_t{1} << 32) + 1},
                                    {DType::i64, (int64_t{1} << 32) - 1},
                                    {DType::i64, INT64_MIN}}) {
    const Array indices{dtype, {3}, {0, static_cast<Real>(wild), 6}};
    for (const Call& call : row_calls(rig, table, indices)) {
      INFO(describe(call) << " with index " << wild);
      const std::vector<Tensor> inputs = place_inputs(rig, call);
      const Tensor result = gpud::apply(call.op, inputs, call.attributes);
      CHECK_ERROR(download(result), "invalid", call.op);
      CHECK_ERROR(download(-result), "invalid", "out of range");
      CHECK_MATCHES(download(inputs[0]), (Expected{table, {}}));
    }
  }
  check_call(rig, {"take", {table, random_indices(rig, {3}, 7)}, {{"axis", 0}}});
  CHECK_MATCHES(download(neighbours_table), (Expected{table, {}}));
  CHECK_NOTHROW(neighbour.session.sync());
}

TEST_CASE("the first bad index is named, however many there are") {
  FOR_EACH_DEVICE();
  const Array table = rig.random_array(DType::f32, {7, 5});
  const struct {
    int64_t count;
    DType dtype;
    int64_t bad;
  } cases[] = {{4096, DType::i64, -70},
               {4097, DType::i64, -70},
               {4097, DType::i64, (int64_t{1} << 32) + 1},
               {4097, DType::u8, 200},
               {20, DType::u32, 3000000000},
               {4097, DType::u32, 3000000000},
               {20, DType::u64, (int64_t{1} << 32) + 1},
               {70000, DType::i32, -8}};
  for (const auto& [count, dtype, bad] : cases) {
    if (dtype == DType::u64 && !rig.device.supports(dtype)) continue;
    Array indices = random_indices(rig, {count}, 7, dtype);
    indices.values[count - 9] = static_cast<Real>(bad);
    indices.values.back() = 80;
    for (const Call& call : row_calls(rig, table, indices)) {
      CHECK_ERROR(download(gpud::apply(call.op, place_inputs(rig, call), call.attributes)),
                  "invalid", "index " + std::to_string(bad) + " is");
    }
  }
}

TEST_CASE("a gather finds a bad index anywhere, though its rows are packed or cut", "[long]") {
  FOR_EACH_DEVICE();
  for (const DType dtype : {DType::i32, DType::i64}) {
    for (const Shape& shape : {Shape{9001, 8}, {3, 40000}}) {
      const Array table = rig.random_array(DType::f32, shape);
      const Array good = random_indices(rig, {shape[1] == 8 ? 2048 : 2, 2}, shape[0], dtype);
      check_call(rig, {"take", {table, good}, {{"axis", 0}}});
      for (const size_t place : {size_t{0}, good.values.size() / 2, good.values.size() - 1}) {
        Array indices = good;
        indices.values[place] = static_cast<Real>(shape[0]);
        const Call call{"take", {table, indices}, {{"axis", 0}}};
        CHECK_ERROR(download(gpud::apply(call.op, place_inputs(rig, call), call.attributes)),
                    "invalid", "index " + std::to_string(shape[0]) + " is");
      }
    }
  }
}

TEST_CASE("a failed scatter spoils its own view, until that is overwritten") {
  FOR_EACH_DEVICE();
  const Tensor memory = rig.session.upload({8}, std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8});
  const Tensor middle = memory.slice(0, 2, 6);
  const Tensor zeros = rig.session.zeros(DType::f32, {4});
  apply_into(middle, "index_copy",
             {middle, rig.session.upload({4}, std::vector{0, 4, -5, 5}), zeros});
  CHECK_ERROR(download(middle), "invalid", "out of range");
  apply_into(middle, "copy", {zeros});
  CHECK(memory.to_vector<float>() == std::vector<float>{1, 2, 0, 0, 0, 0, 7, 8});
}

TEST_CASE("no index is valid for an empty axis") {
  FOR_EACH_DEVICE();
  const Array empty{DType::f32, {0, 5}, {}};
  for (const Call& call : row_calls(rig, empty, {DType::i32, {1}, {0}})) {
    INFO(describe(call));
    const auto run_and_sync = [&] {
      const Tensor kept = run_call(rig, call);
      rig.session.sync();
    };
    CHECK_ERROR(run_and_sync(), "invalid", "out of range");
  }
}

TEST_CASE("indexing ops refuse operands that do not match") {
  FOR_EACH_DEVICE();
  const Array x = rig.random_array(DType::f32, {2, 3});
  const Array pair{DType::i32, {2}, {0, 1}};
  check_refused(rig, {"take", {x, x}, {{"axis", 0}}}, "indices must be integers, not f32");
  check_refused(rig, {"take", {x, pair}, {}}, "'axis'");
  check_refused(rig, {"take_along_axis", {x, pair}, {}}, "the ranks must be equal");
  check_refused(rig, {"index_copy", {x, random_indices(rig, {2, 1}, 2), x}, {}},
                "must be a vector");
  check_refused(rig, {"index_copy", {x, pair, converted(x, DType::f16)}, {}},
                "the source must be f32[2, 3], not f16[2, 3]");
}

TEST_CASE("unchecked indices are clipped in a gather, and dropped in a scatter") {
  FOR_EACH_DEVICE();
  const Tensor x = rig.session.upload({3}, std::vector<float>{1, 2, 3});
  const Tensor indices = rig.session.upload({4}, std::vector{INT32_MAX, 1, -1, INT32_MIN});
  const Tensor source = rig.session.upload({4}, std::vector<float>{5, 6, 7, 8});
  const Attribute unchecked{"check_indices", false};
  for (const char* op : {"take", "take_along_axis"})
    CHECK(gpud::apply(op, {x, indices}, {unchecked}).to_vector<int>() == std::vector{3, 2, 1, 1});
  CHECK(gpud::apply("index_copy", {x, indices, source}, {unchecked}).to_vector<int>() ==
        std::vector{1, 6, 3});
  CHECK_ERROR(gpud::apply("take", {x.slice(0, 0, 0), indices}, {unchecked}).to_vector<int>(),
              "invalid", "out of range");
  CHECK_ERROR(gpud::apply("take", {x, rig.session.zeros(DType::i64, {1})}, {unchecked}), "invalid",
              "must be i32");
}

}  // namespace
}  // namespace gpud::test
