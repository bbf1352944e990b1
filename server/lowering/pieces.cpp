#include "server/lowering/pieces.hpp"

namespace gpud::core::server {

void in_pieces(Planner& planner, const Dims& shape, int64_t cost,
               std::function<void(const Piece&)> plan_piece) {
  constexpr int64_t budget = int64_t{1} << 23;
  int64_t room = budget / std::max<int64_t>(cost, 1);
  Dims step = shape;
  Dims steps = shape;
  for (size_t axis = shape.size(); axis-- > 0;) {
    step[axis] = std::clamp<int64_t>(room, 1, shape[axis]);
    steps[axis] = divide_up(shape[axis], step[axis]);
    room /= shape[axis];
  }
  planner.repeat(element_count(steps), [=, plan_piece = std::move(plan_piece)](int64_t number) {
    Piece piece{shape, shape};
    for (size_t axis = shape.size(); axis-- > 0; number /= steps[axis]) {
      piece.first[axis] = number % steps[axis] * step[axis];
      piece.count[axis] = std::min(step[axis], shape[axis] - piece.first[axis]);
    }
    plan_piece(piece);
  });
}

}  // namespace gpud::core::server
