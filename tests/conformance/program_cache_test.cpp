// Recordings that share a program on the daemon, and reservations.

#include <cmath>
#include <set>

#include "conformance/rig.hpp"

namespace gpud::test {
namespace {

using Floats = std::vector<float>;

TEST_CASE("cached recordings share a program, and each keeps its own tensors and scalars") {
  FOR_EACH_DEVICE();
  const ProgramCache cache(rig.session);
  const Tensor values = rig.session.upload({6}, Floats{1, 2, 3, 4, 5, 6});
  const Tensor y = rig.session.zeros(DType::f32, {2});
  const Tensor one = rig.session.upload({1}, Floats{1});
  std::vector<Program> programs;
  programs.reserve(4);
  for (int first = 0; first < 4; ++first) {
    programs.emplace_back(cache, std::vector{one}, [&](const std::vector<Tensor>& arguments) {
      apply_into(y, "add", {values.slice(0, first, first + 2) * (first + 0.5), arguments[0]});
    });
  }
  CHECK(programs[0].reservation_key({one}) != programs[1].reservation_key({one}));
  CHECK(programs[1].reservation_key({one}) == programs[3].reservation_key({one}));
  CHECK(programs[1].reservation_key({one}) != programs[1].reservation_key({y}));

  programs[3].replay({one});
  CHECK(y.to_vector<float>() == Floats{15, 18.5});
  programs[0].replay({values.slice(0, 4, 6)});
  CHECK(y.to_vector<float>() == Floats{5.5, 7});
  cache.clear();
  programs[2].replay({one});
  CHECK(y.to_vector<float>() == Floats{8.5, 11});
}

TEST_CASE("cached recordings differ by an op, an attribute, a view or the sign of a zero") {
  FOR_EACH_DEVICE();
  const ProgramCache cache(rig.session);
  const Tensor x = rig.session.upload({2, 2}, Floats{1, 2, 3, 4});
  const Tensor y = rig.session.zeros(DType::f32, {2});
  const auto result = [&](const char* op, int axis, int step, double factor) {
    Program(cache, {}, [&](const std::vector<Tensor>&) {
      const Tensor reduced = gpud::apply(op, {x}, {{"axis", axis}});
      apply_into(y, "multiply",
                 {reduced.slice(0, step > 0 ? 0 : 1, step * 9, step), rig.session.scalar(factor)});
    }).replay({});
    return y.to_vector<float>();
  };
  CHECK(!std::signbit(result("sum", 0, 1, 0.0)[0]));
  CHECK(std::signbit(result("sum", 0, 1, -0.0)[0]));
  CHECK(result("sum", 0, 1, 1) == Floats{4, 6});
  CHECK(result("max", 0, 1, 1) == Floats{3, 4});
  CHECK(result("sum", 1, 1, 1) == Floats{3, 7});
  CHECK(result("sum", 0, -1, 1) == Floats{6, 4});
}

TEST_CASE("recordings for other batches and lengths settle on one program") {
  FOR_EACH_DEVICE();
  const ProgramCache cache(rig.session);
  cache.share_across_shapes();
  const Tensor counting = gpud::apply(
      "arange", {rig.session.scalar(0.0), rig.session.scalar(999.0), rig.session.scalar(1.0)});
  const Tensor room = rig.session.zeros(DType::f32, {99});
  uint64_t plans = 0;
  // The batch and the length are equal at first, and then part ways.
  for (const auto& [batch, length] :
       {std::pair<int64_t, int64_t>{3, 3}, {4, 4}, {5, 7}, {6, 5}, {3, 7}}) {
    const Tensor sums = room.slice(0, 0, batch);
    plans = rig.session.counter("plans_built");
    Program(cache, {}, [&, batch = batch, length = length](const std::vector<Tensor>&) {
      const Tensor x = (counting.slice(0, 0, 2 * batch * length) + 1).reshape({batch, length, 2});
      apply_into(sums, "sum", {x.slice(1, length - 1, length).broadcast_to({batch, length, 2})},
                 {{"axis", Shape{1, 2}}});
    }).replay({});
    Floats expected;
    for (int64_t row = 1; row <= batch; ++row)
      expected.push_back(static_cast<float>(length * (4 * row * length - 1)));
    CHECK(sums.to_vector<float>() == expected);
  }
  CHECK(rig.session.counter("plans_built") - plans <= 1);
}

TEST_CASE("a cached recording with more moved tensors than a program has arguments still runs") {
  FOR_EACH_DEVICE();
  const ProgramCache cache(rig.session);
  const Tensor counts = rig.session.zeros(DType::f32, {2, 300});
  std::set<uint64_t> keys;
  for (const int row : {0, 1, 0, 1}) {
    const Program program(cache, {}, [&](const std::vector<Tensor>&) {
      for (int i = 0; i < 300; ++i) {
        const Tensor count = counts.slice(0, row, row + 1).slice(1, i, i + 1);
        apply_into(count, "add", {count, rig.session.scalar(1.0)});
      }
    });
    program.replay({});
    keys.insert(program.reservation_key({}));
  }
  CHECK(keys.size() == 2);
  CHECK(counts.to_vector<float>() == Floats(600, 2));
}

TEST_CASE("a cache forgets only the programs that capture a tensor") {
  FOR_EACH_DEVICE();
  const ProgramCache cache(rig.session);
  const Tensor a = rig.session.zeros(DType::f32, {2});
  const Tensor b = rig.session.zeros(DType::f32, {2});
  const auto key = [&](const char* op, const Tensor& x) {
    return Program(cache, {}, [&](const auto&) { apply_into(x, op, {x}); }).reservation_key({});
  };
  const uint64_t of_a = key("exp", a);
  const uint64_t of_b = key("sin", b);
  cache.forget(a.slice(0, 1, 2));
  CHECK(key("exp", a) != of_a);
  CHECK(key("sin", b) == of_b);
}

TEST_CASE("a reservation runs the program only if asked to, and not if it fails") {
  FOR_EACH_DEVICE();
  const Tensor state = rig.session.zeros(DType::f32, {2});
  const Tensor step = rig.session.upload({2}, Floats{1, 2});
  const Program program(rig.session, {step}, [&](const std::vector<Tensor>& arguments) {
    apply_into(state, "add", {state, arguments[0]});
  });
  program.reserve({step});
  CHECK(state.to_vector<float>() == Floats{0, 0});
  program.reserve_and_replay({step}).wait();
  CHECK_THROWS_AS(program.reserve_and_replay({rig.session.zeros(DType::f32, {3})}).wait(), Error);
  CHECK(state.to_vector<float>() == Floats{1, 2});
  rig.session.sync();
}

}  // namespace
}  // namespace gpud::test
