// The device finds the boxes that score high enough, and sends only those. The client then goes
// through them, since whether one stays depends on all before it.

#include <array>
#include <cmath>
#include <tuple>

#include "translation.hpp"

namespace gpud::onnx {
namespace {

/// A camera's frame has fewer, and they take little time to send. More cost another round trip.
constexpr int64_t usual_candidates = 1024;

/// A candidate is its score, its box, and its position as two halves, which floats hold exactly.
constexpr size_t candidate_length = 7;
constexpr int64_t half_position = 1 << 16;

struct Box {
  Box(const float* numbers, bool is_by_centre) {
    for (const size_t side : {0, 1}) {
      const float a = numbers[side];
      const float b = numbers[2 + side];
      low.at(side) = is_by_centre ? a - b / 2 : std::min(a, b);
      high.at(side) = is_by_centre ? a + b / 2 : std::max(a, b);
    }
  }

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  bool overlaps(const Box& other, float most) const {
    float common = 1;
    for (const size_t side : {0, 1})
      common *= std::max(
          std::min(high.at(side), other.high.at(side)) - std::max(low.at(side), other.low.at(side)),
          0.0F);
    return common > 0 && common / (area() + other.area() - common) > most;
  }

  std::array<float, 2> low{}, high{};
};

struct Candidate {
  int64_t list;  // one for each image and class
  int64_t number;
  float score;
  Box box;
};

/// Those of the best `count` that pass the threshold.
std::vector<Candidate> best_candidates(const Call& call, int64_t count, float threshold) {
  const Value scores = call[1].flattened();
  const int64_t boxes = call[1].extent(2);
  const auto of_position = [&](const char* op, const Value& x, int64_t by) {
    return compute(op, {x, x.like(static_cast<double>(by))});
  };
  const Value ranked = where(compute("isnan", {scores}), scores.like(-INFINITY), scores);
  const Value positions = compute("argtopk", {ranked}, {{"k", count}});
  const Value rows = of_position("floor_divide", positions, call[1].extent(1) * boxes) *
                         static_cast<double>(boxes) +
                     of_position("remainder", positions, boxes);
  const Value table =
      concat({take(scores, positions, 0).expanded(1),
              take(call[0].reshaped({call[1].extent(0) * boxes, 4}), rows, 0),
              of_position("floor_divide", positions, half_position).widened().expanded(1),
              of_position("remainder", positions, half_position).widened().expanded(1)},
             1);
  const std::vector<float> numbers = call.contents(table).values<float>();
  const bool is_by_centre = call.integer("center_point_box", 0) != 0;
  std::vector<Candidate> candidates;
  for (size_t at = 0; at < numbers.size(); at += candidate_length) {
    const int64_t position = static_cast<int64_t>(numbers[at + 5]) * half_position +
                             static_cast<int64_t>(numbers[at + 6]);
    if (!call.has(4) || numbers[at] > threshold)
      candidates.push_back(
          {position / boxes, position % boxes, numbers[at], Box(&numbers[at + 1], is_by_centre)});
  }
  return candidates;
}

std::vector<Candidate> all_candidates(const Call& call) {
  const int64_t total = call[1].count();
  if (total == 0) return {};
  const auto threshold = static_cast<float>(call.has(4) ? call.real(4) : 0);
  for (int64_t count = call.has(4) ? usual_candidates : total;; count *= 16) {
    std::vector<Candidate> candidates = best_candidates(call, std::min(count, total), threshold);
    if (count >= total || static_cast<int64_t>(candidates.size()) < count) return candidates;
  }
}

Value suppress(const Call& call) {
  const Value& scores = call[1];
  if (scores.rank() != 3 || call[0].shape() != Shape{scores.extent(0), scores.extent(2), 4})
    refuse("boxes of " + text_of(call[0].shape()) + " do not suit scores of " +
           text_of(scores.shape()));
  const auto most_kept =
      static_cast<size_t>(std::max<int64_t>(call.has(2) ? call.integer(2) : 0, 0));
  const auto most_overlap = static_cast<float>(call.has(3) ? call.real(3) : 0);
  if (!(most_overlap >= 0 && most_overlap <= 1)) refuse("its iou_threshold must be from 0 to 1");
  std::vector<Candidate> candidates =
      most_kept > 0 ? all_candidates(call) : std::vector<Candidate>();
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.list < b.list; });

  Shape chosen;
  std::vector<const Candidate*> kept;  // of the present list
  for (const Candidate& candidate : candidates) {
    if (!kept.empty() && kept[0]->list != candidate.list) kept.clear();
    const auto hides = [&](const Candidate* better) {
      return better->box.overlaps(candidate.box, most_overlap);
    };
    if (kept.size() == most_kept || std::any_of(kept.begin(), kept.end(), hides)) continue;
    kept.push_back(&candidate);
    chosen.insert(chosen.end(), {candidate.list / scores.extent(1),
                                 candidate.list % scores.extent(1), candidate.number});
  }
  return call.constant(Known::of(DType::i64, {static_cast<int64_t>(chosen.size() / 3), 3}, chosen));
}

}  // namespace

Translations detection_ops() {
  return {{"NonMaxSuppression", "center_point_box=0|1", suppress}};
}

}  // namespace gpud::onnx
