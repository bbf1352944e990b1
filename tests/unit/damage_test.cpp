// Which bytes of a buffer report a failed command's error.

#include "server/runtime/damage.hpp"

#include <random>

#include "protocol/tensor/view_transforms.hpp"
#include "support/errors.hpp"

namespace gpud::core::server {
namespace {

Failure new_failure() {
  return std::make_shared<const Error>(ErrorKind::invalid, "it failed");
}

// Each entry that a later write must look through holds the failure once.
TEST_CASE("writes that inherit one failure leave no more to look through than one does") {
  const Failure failure = new_failure();
  const View matrix = contiguous_view(DType::f32, {16000, 8000});
  Damage rows;
  for (int64_t row = 0; row < 16000; ++row) rows.mark(narrow(matrix, 0, row, 1), failure);
  CHECK(failure.use_count() == 2);
  rows.repair(narrow(matrix, 0, 7, 1));
  CHECK(rows.find(narrow(matrix, 0, 7, 1)) == nullptr);
  CHECK(rows.find(narrow(matrix, 0, 8, 1)) == failure);
}

TEST_CASE("columns of very many rows are mended by writing them again") {
  const View matrix = contiguous_view(DType::f32, {5000, 16000});
  const Failure failure = new_failure();
  Damage damage;
  for (int64_t column = 0; column < 16000; ++column)
    damage.mark(narrow(matrix, 1, column, 1), failure);
  damage.repair(narrow(matrix, 0, 0, 1));
  CHECK(damage.find(narrow(matrix, 0, 0, 1)) == nullptr);
  for (int64_t column = 1; column < 16000; ++column) damage.repair(narrow(matrix, 1, column, 1));
  CHECK(damage.find(narrow(matrix, 0, 4000, 1)) == failure);
  damage.repair(narrow(matrix, 1, 0, 1));
  CHECK(damage.find(matrix) == nullptr);
}

TEST_CASE("each byte reports the failure of the last write to it") {
  constexpr int64_t side = 12;
  const View matrix = contiguous_view(DType::u8, {side, side});
  const std::array<Failure, 3> outcomes{nullptr, new_failure(), new_failure()};
  std::array<Failure, side * side> expected;
  std::mt19937 random(1);
  const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
  Damage damage;
  for (int write = 0; write < 300; ++write) {
    const int64_t top = below(side);
    const int64_t left = below(side);
    const int64_t height = 1 + below(side - top);
    const int64_t width = 1 + below(side - left);
    const View box = narrow(narrow(matrix, 0, top, height), 1, left, width);
    const Failure& outcome = outcomes.at(below(3));
    outcome ? damage.mark(box, outcome) : damage.repair(box);
    for (int64_t row = top; row < top + height; ++row)
      std::fill_n(&expected.at(row * side + left), width, outcome);

    std::array<Failure, side * side> found;
    for (uint64_t byte = 0; byte < found.size(); ++byte)
      found.at(byte) = damage.find({DType::u8, byte, {1}, {1}});
    REQUIRE(found == expected);
  }
}

}  // namespace
}  // namespace gpud::core::server
