#include "server/lowering/pieces.hpp"

#include <bit>

namespace gpud::core::server {
namespace {

/// Rounded up to one of four values in each doubling, so that nearby numbers share a plan.
int64_t class_of(Term number) {
  const auto round = [](const Term::Values& of) {
    const auto top = static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(of[0], 4)));
    return round_up(std::clamp<int64_t>(of[0], 1, size_limit), std::min(top / 4, size_limit));
  };
  return Term::of(round, number).pinned();
}

}  // namespace

void in_pieces(Builder& builder, const Extents& shape, Term cost, int64_t budget,
               const std::function<void(const Piece&)>& lower_piece) {
  const Term count = element_count(shape);
  if (count * cost <= budget) {
    lower_piece({Extents::filled(shape.size(), 0), shape});
    return;
  }
  Term room = std::max(budget / class_of(cost), class_of(divide_up(count, builder.most_pieces())));
  Extents step = shape;
  Dims steps = Dims::filled(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 0; room = room / shape[axis]) {
    if (room >= shape[axis]) continue;
    step[axis] = max(room, 1);
    steps[axis] = divide_up(shape[axis], step[axis]).pinned();
  }
  builder.for_pieces(element_count(steps), [&](int64_t number) {
    Piece piece{shape, step};
    for (size_t axis = shape.size(); axis-- > 0; number /= steps[axis]) {
      const int64_t position = number % steps[axis];
      piece.first[axis] = position * step[axis];
      if (position + 1 == steps[axis]) piece.count[axis] = shape[axis] - piece.first[axis];
    }
    lower_piece(piece);
  });
}

}  // namespace gpud::core::server
