#include "server/graph/carry.hpp"

#include "kernels/tasks/axes.hpp"

namespace gpud::core::server {
namespace {

/// Where each of the host's elements lies among the guest's.
class AxisMap {
 public:
  /// The tensor as the guest sees it, with as few axes as its other operands allow.
  explicit AxisMap(const Layout& tensor) : tensor_(tensor) {
    for (const int64_t axis : axes_by_stride(tensor)) {
      if (tensor.shape[axis] > 1) widest_first_.push_back(axis);
    }
  }

  /// False unless the offset is one of the guest's elements.
  bool start_at(Term offset) {
    Term rest = (offset - tensor_.offset) / size_of(tensor_.dtype);
    if (rest < 0) return false;
    start_ = Extents::filled(tensor_.rank(), 0);
    for (const int64_t axis : widest_first_) {
      if (tensor_.strides[axis] <= 0) return false;
      start_[axis] = rest / tensor_.strides[axis];
      rest = rest % tensor_.strides[axis];
    }
    return rest == 0;
  }

  /// Takes the host's next axis.
  bool add_axis(Term extent, Term stride) {
    Move move{extent, 0, 0};
    if (extent > 1 && stride != 0) {
      const std::optional<Move> found = move_by(extent, stride);
      if (!found) return false;
      move = *found;
    }
    moves_.push_back(move);
    return true;
  }

  /// If a host's axis runs on from the end of one of the guest's into the next, the elements that
  /// it takes to reach that end.
  std::optional<Term> length_to_split(Term extent, Term stride) const {
    if (extent <= 1 || stride <= 0) return std::nullopt;
    const std::optional<Move> move = move_by(extent, stride);
    if (!move || move->step * (extent - 1) < tensor_.shape[move->axis]) return std::nullopt;
    const Term length = tensor_.shape[move->axis] / move->step;
    if (length <= 1 || length >= extent || extent % length != 0) return std::nullopt;
    return length;
  }

  /// Whether all of the host's elements are among the guest's. Then the map is exact.
  bool stays_inside() const {
    Extents lowest = start_;
    Extents highest = start_;
    for (const Move& move : moves_) {
      if (move.step != 0)
        (move.step < 0 ? lowest : highest)[move.axis] += move.step * (move.extent - 1);
    }
    return std::ranges::all_of(widest_first_, [&](int64_t axis) {
      return lowest[axis] >= 0 && highest[axis] < tensor_.shape[axis];
    });
  }

  /// Whether the host's last `count` axes run through the whole of the guest's last, in order.
  bool keeps_rows(size_t count) const {
    const size_t last = tensor_.rank() - 1;
    Term length = 1;
    for (size_t axis = moves_.size(); axis-- > moves_.size() - count;) {
      const Move& move = moves_[axis];
      if (move.extent > 1 && (move.axis != last || move.step != length)) return false;
      length *= move.extent;
    }
    return length == tensor_.shape[last];
  }

  /// Any view over the guest's axes, as one over the host's.
  Layout carried(const Layout& view) const {
    Layout result{view.dtype, view.offset, {}, {}};
    for (const int64_t axis : widest_first_)
      result.offset += start_[axis] * view.strides[axis] * size_of(view.dtype);
    for (const Move& move : moves_) {
      result.shape.push_back(move.extent);
      result.strides.push_back(move.step == 0 ? Term() : move.step * view.strides[move.axis]);
    }
    return result;
  }

 private:
  /// What one step along a host's axis is in the guest.
  struct Move {
    Term extent;
    size_t axis;
    Term step;
  };

  std::optional<Move> move_by(Term extent, Term stride) const {
    for (const int64_t axis : widest_first_) {
      const Term unit = tensor_.strides[axis];
      if (unit > abs(stride)) continue;
      if (stride == unit) return Move{extent, static_cast<size_t>(axis), 1};
      if (stride % unit != 0) break;
      return Move{extent, static_cast<size_t>(axis), stride / unit};
    }
    return std::nullopt;
  }

  const Layout& tensor_;
  Dims widest_first_;
  Extents start_;
  std::vector<Move> moves_;
};

void split(Node& host, Layout& in_host, size_t axis, Term length) {
  const Term count = host.shape[axis] / length;
  host.for_each_operand([&](Operand& operand) { operand = operand.split(axis, count, length); });
  in_host = split_axis(in_host, axis, count, length);
  host.shape = in_host.shape;
}

}  // namespace

std::optional<Elementwise> carry(const Node& guest, const Layout& in_guest, Node& host,
                                 Layout in_host) {
  if (in_guest.dtype != in_host.dtype) return std::nullopt;
  const bool folds = guest.after.folds();
  if (are_identical(in_guest, in_host) && (!folds || host.summed_axes() == 1)) return guest.after;

  std::vector views{in_guest};
  for (const Operand& operand : guest.after.operands) views.push_back(operand.view);
  simplify_axes(views, 0, guest.fixed_axes());
  AxisMap map(views[0]);
  if (!map.start_at(in_host.offset)) return std::nullopt;

  const size_t fixed = std::max<size_t>(host.fixed_axes(), folds ? 1 : 0);
  for (size_t axis = 0; axis < in_host.rank(); ++axis) {
    while (axis + fixed < in_host.rank() && in_host.rank() < max_rank) {
      const auto length = map.length_to_split(in_host.shape[axis], in_host.strides[axis]);
      if (!length) break;
      split(host, in_host, axis, *length);
    }
    if (!map.add_axis(in_host.shape[axis], in_host.strides[axis])) return std::nullopt;
  }
  if (!map.stays_inside()) return std::nullopt;
  if (folds && (in_host.rank() == 0 || !map.keeps_rows(host.summed_axes()))) return std::nullopt;

  Elementwise work = guest.after;
  for (size_t slot = 1; Operand & operand : work.operands)
    operand.view = map.carried(views[slot++]);
  return work;
}

}  // namespace gpud::core::server
