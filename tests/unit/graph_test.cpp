// The passes, on graphs with no device. A buffer is `givenN`, in the order that a case makes them.

#include <random>

#include "server/graph/arena.hpp"
#include "server/lowering/decompose.hpp"
#include "server/lowering/make_plan.hpp"
#include "support/catch.hpp"
#include "support/graph_sketch.hpp"

namespace gpud::core::server {
namespace {

using test::GraphSketch;

TEST_CASE("a worksheet holds for just the numbers that give the same answers") {
  Worksheet sheet;
  Term area;
  {
    const Words planned{6, 4, 4};
    const Worksheet::Writing writing(sheet, planned);
    const Term rows = sheet.read();
    const Term columns = sheet.read_alike(0);
    CHECK(sheet.read_alike(0).identity() == columns.identity());
    area = max(rows, 1) * columns;
    CHECK(area < 100);
    CHECK(columns % 2 == 0);
  }
  Worksheet::Answers answers;
  REQUIRE(sheet.work_through(Words{-3, 8, 8}, answers));
  CHECK(answers.of(area) == 8);
  CHECK_FALSE(sheet.work_through(Words{25, 4, 4}, answers));
  CHECK_FALSE(sheet.work_through(Words{6, 5, 5}, answers));
  CHECK_FALSE(sheet.work_through(Words{6, 4, 8}, answers));
  CHECK_FALSE(sheet.work_through(Words{INT64_MAX, INT64_MAX - 1, INT64_MAX - 1}, answers));
}

TEST_CASE_METHOD(GraphSketch, "the manual's batch becomes three nodes") {
  const Operand x = given({1, 64});
  const Operand scale = given({64});
  const Operand weights = given({32, 64});
  const Operand cache = given({8, 32}, DType::f16);
  const Operand total = given({});

  const Operand normed = call(Op::multiply, {call(Op::rms_norm, {x}), scale});
  const Operand product = call(Op::matmul, {normed, weights.turned()});
  call(Op::astype, {product}, cache.part(0, 3, 1), as(DType::f16));
  graph.storages[call(Op::exp, {x}).storage].is_wanted = true;  // as a batch's unread results are
  call(Op::sum, {call(Op::multiply, {x, x})}, total);

  decompose(graph, limits);
  CHECK(graph.nodes.size() == 7);
  simplify(graph, {});
  fuse(graph, limits, {});
  CHECK(describe(graph) ==
        "matvec[32, 64] of given2, multiply(multiply(given0, rsqrt(add(divide(sum(multiply(given0, "
        "given0)), constant), constant))), given1): given3 = astype(result)\n"
        "map[1, 64]: t19 = exp(given0)\n"
        "reduce[64] of multiply(given0, given0): given4 = result\n");
}

TEST_CASE_METHOD(GraphSketch,
                 "a residual add, its norm and the weight are one node with two outputs") {
  const Operand sum = given({4, 64});
  call(Op::add, {given({4, 64}), given({4, 64})}, sum);
  call(Op::multiply, {call(Op::rms_norm, {sum}), given({64})}, given({4, 64}));
  const Plan plan = planned();
  REQUIRE(plan.launches.size() == 1);
  CHECK(std::ranges::count(plan.launches[0].operands, true, &Plan::Tensor::is_output) == 2);
  CHECK(plan.arena.empty());
}

TEST_CASE_METHOD(GraphSketch, "equal work is shared until its input is written") {
  const Operand x = given({40, 40});
  const auto square_into = [&](const Operand& output) {
    call(Op::cumulative_sum, {call(Op::matmul, {x, x})}, output, {{{AttributeKey::axis, {0}}}});
  };
  square_into(given({40, 40}));
  square_into(given({40, 40}));
  call(Op::negative, {x}, x);
  square_into(given({40, 40}));
  planned();
  CHECK(std::ranges::count_if(graph.nodes, &Node::is<Matmul>) == 2);
}

TEST_CASE_METHOD(GraphSketch, "a write between two ops keeps them apart only if it overlaps") {
  const int64_t written_row = GENERATE(0, 1);
  const Operand rows = given({2, 8});
  const Operand doubled = call(Op::add, {rows.part(0, 0, 1), rows.part(0, 0, 1)});
  call(Op::copy, {given({1, 8})}, rows.part(0, written_row, 1));
  call(Op::sum, {doubled}, given({}));
  CHECK(planned().launches.size() == (written_row == 0 ? 3 : 2));
}

TEST_CASE_METHOD(GraphSketch,
                 "products of one vector are one launch, and independent ones do not wait") {
  const Operand x = given({1, 64});
  for (const int64_t rows : {64, 16, 16})
    call(Op::matmul, {x, given({rows, 64}).turned()}, given({1, rows}));
  call(Op::negative, {x}, given({1, 64}));
  call(Op::negative, {x}, x);
  const Plan plan = planned();
  REQUIRE(plan.launches.size() == 3);
  CHECK(plan.launches[0].task.siblings.size() == 2);
  CHECK_FALSE(plan.launches[1].waits);
  CHECK(plan.launches[2].waits);
}

TEST_CASE("the more axes a task has, the fewer operands are fused into it") {
  for (const auto& [rank, launches] : {std::pair{9, 1}, {20, 3}, {32, 6}}) {
    GraphSketch sketch;
    const Extents shape = Extents::filled(rank, 1).with(0, 8);
    Operand sum = sketch.given(shape);
    for (int i = 0; i < 11; ++i) sum = sketch.call(Op::add, {sum, sketch.given(shape)});
    sketch.call(Op::copy, {sum}, sketch.given(shape));
    CHECK(sketch.planned().launches.size() == size_t(launches));
  }
}

TEST_CASE_METHOD(GraphSketch, "many indices take one launch to resolve, and two to check") {
  call(Op::take, {given({100}), given({5000}, DType::i64)}, given({5000}));
  CHECK(planned().launches.size() == 4);
}

TEST_CASE_METHOD(GraphSketch, "a chain of products needs room for two results") {
  const Operand weights = given({256, 256});
  Operand x = weights;
  for (int i = 0; i < 50; ++i) x = call(Op::matmul, {x, weights});
  call(Op::copy, {x}, given({256, 256}));
  const Plan plan = planned();
  CHECK(plan.launches.size() == 50);
  CHECK(plan.arena == std::vector<uint64_t>{uint64_t{2} * 256 * 256 * 4});
}

TEST_CASE("an arena never hands out a byte twice, and keeps to the size of a part") {
  std::mt19937 random(15);
  Arena arena(1000);
  std::vector<std::pair<Plan::Home, uint64_t>> taken;
  for (int step = 0; step < 2000; ++step) {
    if (taken.size() > random() % 40) {
      std::swap(taken[random() % taken.size()], taken.back());
      arena.give_back(taken.back().first, taken.back().second);
      taken.pop_back();
      continue;
    }
    const uint64_t size = 1 + random() % 200;
    const Plan::Home home = arena.take(size);
    REQUIRE(home.offset + size <= arena.part_sizes().at(home.area));
    REQUIRE(std::ranges::none_of(taken, [&](const auto& other) {
      return other.first.area == home.area && other.first.offset < home.offset + size &&
             home.offset < other.first.offset + other.second;
    }));
    taken.emplace_back(home, size);
  }
  CHECK(std::ranges::max(arena.part_sizes()) <= 1000);
  CHECK(arena.part_sizes().size() <= 6);
}

}  // namespace

}  // namespace gpud::core::server
