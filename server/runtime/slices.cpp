#include "server/runtime/slices.hpp"

#include <utility>

#include "protocol/tensor/view_transforms.hpp"
#include "server/graph/reach.hpp"
#include "server/runtime/chunks.hpp"
#include "server/runtime/cost.hpp"

namespace gpud::core::server {
namespace {

/// Cuts fall on multiples of this, so that slices are made of whole tiles.
constexpr int64_t cut_granule = 128;

/// A matmul at least this deep is cut along k, which keeps every core busy and packs nothing twice.
constexpr int64_t deep = 512;

/// With so many results, though, half of them keep every core busy too, and are written only once.
constexpr int64_t many_results = int64_t{1} << 25;

constexpr size_t matrix_axes = 3;

bool is_matmul(const Task& task) {
  return std::holds_alternative<Matmul>(task.kind);
}

bool is_matvec(const Task& task) {
  return std::holds_alternative<Matvec>(task.kind);
}

bool is_attention(const Task& task) {
  return std::holds_alternative<Attention>(task.kind);
}

bool is_pick(const Task& task) {
  return std::holds_alternative<Pick>(task.kind);
}

/// How many of the last axes one thread or group must have whole, since they run through blocks or
/// windows.
size_t whole_axes(const Task& task) {
  if (std::holds_alternative<Window>(task.kind)) return Window::summed_axes;
  if (std::holds_alternative<BlockProduct>(task.kind) ||
      std::holds_alternative<BlockMatmul>(task.kind))
    return 2;
  return std::holds_alternative<Decode>(task.kind) ? 1 : 0;
}

bool is_chunked_axis(const Task& task, size_t axis) {
  return axis + 1 == task.shape().size() && results_per_chunk(task) > 0;
}

/// Leaves `count` elements of an axis, from `first` on.
void narrow_task(Task& task, size_t axis, int64_t first, int64_t count) {
  if (is_chunked_axis(task, axis)) {
    narrow_chunks(task, first, count);
    return;
  }
  for (View& view : task.operands) view = narrow(view, axis, first, count);
}

/// How many elements the first part takes, when an axis is cut.
int64_t first_part_of(const Task& task, size_t axis) {
  const int64_t extent = task.shape()[axis];
  if (is_chunked_axis(task, axis) && chunk_count(task) > 1)
    return chunk_count(task) / 2 * results_per_chunk(task);
  return extent >= 2 * cut_granule ? round_up(extent / 2, cut_granule) : extent / 2;
}

bool may_cut(const Task& task, size_t axis) {
  if (task.shape()[axis] == 1) return false;
  if (whole_axes(task) > 0) return axis + whole_axes(task) < task.shape().size();
  if (is_attention(task)) return axis <= Attention::query_axis;
  if (axis + 1 < task.shape().size() || is_pick(task)) return true;
  if (is_chunked_axis(task, axis)) return can_cut_chunks(task);
  if (std::holds_alternative<Map>(task.kind)) return !has_folds(task.after);
  // A sum can be cut only if the output holds its first part unrounded.
  const DType output = task.operands[0].dtype;
  if (const auto* matvec = std::get_if<Matvec>(&task.kind)) {
    return task.before.empty() && only_stores(task.after, Step::Kind::result) &&
           output == accumulator_of(matvec->dtype);
  }
  return is_matmul(task) && task.after.empty() && output == accumulator_of(output);
}

/// The axis that may be cut and scores highest; the outermost of equals.
template <class Score>
std::optional<size_t> best_axis(const Task& task, Score score) {
  std::optional<size_t> best;
  for (size_t axis = 0; axis < task.shape().size(); ++axis) {
    if (may_cut(task, axis) && (!best || score(axis) > score(*best))) best = axis;
  }
  return best;
}

size_t axis_to_shrink_span(const Task& task, const View& view) {
  const auto reach = [&](size_t axis) {
    return std::abs(view.strides[axis]) * (view.shape[axis] - 1);
  };
  const std::optional<size_t> axis = best_axis(task, reach);
  if (!axis || reach(*axis) == 0) {
    fail(ErrorKind::unsupported, "an operand cannot be cut to the device's binding range");
  }
  return *axis;
}

/// Cutting within one tile, or what leaves cores idle already, only multiplies the work.
bool halving_saves_time(Task task, size_t axis, const Rates& rates) {
  const double whole = estimate_seconds(task, rates);
  const bool is_chunked = is_chunked_axis(task, axis);
  narrow_task(task, axis, 0, is_chunked ? first_part_of(task, axis) : task.shape()[axis] / 2);
  return estimate_seconds(task, rates) < 0.9 * whole;
}

/// Higher for an axis that it costs less to cut.
int64_t ease_of_cutting(const Task& task, size_t axis) {
  if (!is_matmul(task) && !is_matvec(task)) return 0;
  const size_t depth_axis = task.shape().size() - 1;
  const int64_t extent = task.shape()[axis];
  const size_t result_axes = is_matmul(task) ? 2 : 1;
  if (axis + result_axes < depth_axis) return INT64_MAX;
  if (axis < depth_axis) return extent;
  const int64_t rows = is_matmul(task) ? task.shape()[depth_axis - 2] : 1;
  if (rows * task.shape()[depth_axis - 1] >= many_results) return 0;
  return extent >= deep ? INT64_MAX - 1 : extent;
}

std::optional<size_t> axis_to_save_time(const Task& task, const Rates& rates) {
  const auto score = [&](size_t axis) {
    return halving_saves_time(task, axis, rates) ? ease_of_cutting(task, axis) : -1;
  };
  const std::optional<size_t> axis = best_axis(task, score);
  return axis && score(*axis) >= 0 ? axis : std::nullopt;
}

std::optional<size_t> axis_to_fit_limits(const Task& task, const Limits& limits) {
  if (std::holds_alternative<UserKernel>(task.kind)) return std::nullopt;
  const Dims& shape = task.shape();
  if (is_matmul(task) && shape.size() > matrix_axes + 1) return 0;
  if ((is_matmul(task) || is_matvec(task)) && shape.back() > limits.max_depth) {
    if (may_cut(task, shape.size() - 1)) return shape.size() - 1;
    fail(ErrorKind::internal, "a product that cannot be cut is deeper than the device allows");
  }
  for (const View& view : std::span(task.operands).first(task.stored_operands())) {
    if (binding_of(view).size() > max_span(view.dtype, limits)) {
      return axis_to_shrink_span(task, view);
    }
  }
  // The first output's span bounds the number of threads, unless several store to one place.
  if ((is_pick(task) || std::holds_alternative<Map>(task.kind)) && volume(task) > max_task_elements)
    return best_axis(task, [](size_t) { return 0; });
  return std::nullopt;
}

/// Leaves the first part in `bound`, and returns the second.
BoundTask cut(BoundTask& bound, size_t axis) {
  Task& task = bound.task;
  const int64_t extent = task.shape()[axis];
  const int64_t first = first_part_of(task, axis);
  BoundTask rest = bound;
  narrow_task(task, axis, 0, first);
  narrow_task(rest.task, axis, first, extent - first);
  if (auto* attention = std::get_if<Attention>(&rest.task.kind)) {
    if (axis == Attention::query_axis && attention->causal_offset)
      *attention->causal_offset += first;
  }
  if (auto* window = std::get_if<Window>(&rest.task.kind); window && axis >= Window::row_axis) {
    Window::Side& side = window->sides.at(axis - Window::row_axis);
    side.first += first * side.stride;
  }
  if (auto* tally = std::get_if<Tally>(&rest.task.kind); tally && axis + 2 == task.shape().size())
    tally->first += first;
  if (axis + 1 < task.shape().size()) return rest;

  if (auto* pick = std::get_if<Pick>(&task.kind)) pick->left_over += extent - first;
  if (auto* pick = std::get_if<Pick>(&rest.task.kind)) pick->first += first;
  if (auto* matmul = std::get_if<Matmul>(&rest.task.kind)) matmul->accumulate = true;
  if (auto* matvec = std::get_if<Matvec>(&rest.task.kind)) matvec->accumulate = true;
  return rest;
}

/// Whether a task with siblings is too much for one launch.
bool must_part(const Task& task, const Limits& limits) {
  const auto exceeds = [&](const Task& member) {
    return axis_to_fit_limits(member, limits).has_value();
  };
  return exceeds(task) || std::ranges::any_of(task.siblings, exceeds) ||
         estimate_seconds(task, limits.rates) > slice_seconds;
}

/// Leaves the task alone in `bound`, and returns its siblings.
BoundTask part_siblings(BoundTask& bound) {
  std::vector<Task> siblings = std::exchange(bound.task.siblings, {});
  const auto own_end = bound.memory.begin() + static_cast<ptrdiff_t>(bound.task.stored_operands());
  BoundTask rest{std::move(siblings.front()), {own_end, bound.memory.end()}};
  rest.task.is_chained = false;
  rest.task.siblings.assign(siblings.begin() + 1, siblings.end());
  bound.memory.erase(own_end, bound.memory.end());
  return rest;
}

/// Backends take one batch axis.
void drop_spent_batch_axes(Task& task) {
  while (is_matmul(task) && task.shape().size() > matrix_axes + 1 && task.shape()[0] == 1) {
    for (View& view : task.operands) view = remove_axis(view, 0);
  }
}

/// Nothing if it needs no cutting, and then `seconds` is its estimate.
std::optional<size_t> axis_to_cut(const Task& task, const Limits& limits, double& seconds) {
  if (const std::optional<size_t> axis = axis_to_fit_limits(task, limits)) return axis;
  seconds = estimate_seconds(task, limits.rates);
  return seconds > slice_seconds ? axis_to_save_time(task, limits.rates) : std::nullopt;
}

}  // namespace

double seconds_if_whole(const Task& task, const Limits& limits) {
  if (!task.siblings.empty() && must_part(task, limits)) return 0;
  double seconds = 0;
  return axis_to_cut(task, limits, seconds) ? 0 : seconds;
}

const Slices::Slice& Slices::front() {
  Slice& slice = slices_.front();
  const auto put_next = [&](BoundTask rest) {
    slices_.insert(++slices_.begin(), {std::move(rest)});
  };
  while (slice.seconds == 0) {
    Task& task = slice.bound.task;
    if (!task.siblings.empty() && must_part(task, limits_)) put_next(part_siblings(slice.bound));
    drop_spent_batch_axes(task);
    double seconds = 0;
    if (const std::optional<size_t> axis = axis_to_cut(task, limits_, seconds)) {
      put_next(cut(slice.bound, *axis));
    } else {
      slice.seconds = seconds;
    }
  }
  return slice;
}

}  // namespace gpud::core::server
