#include "server/runtime/damage.hpp"

#include <optional>
#include <vector>

#include "kernels/tasks/axes.hpp"

namespace gpud::core::server {
namespace {

/// A view of more runs is scattered.
constexpr size_t max_runs = 4096;

/// This bounds the host's memory for one buffer.
constexpr size_t max_ranges = 4 * max_runs;

/// The view's bytes as unbroken runs. Nothing if there are too many.
std::optional<std::vector<ByteRange>> runs_of(const View& view) {
  std::vector forward{view};
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    forward[0].strides[axis] = std::abs(view.strides[axis]);
    if (view.strides[axis] == 0) forward[0].shape[axis] = 1;
  }
  simplify_axes(forward, 0, 0);

  const uint64_t first = footprint(view).begin;
  std::vector<ByteRange> runs{{first, first + size_of(view.dtype)}};
  for (size_t axis = forward[0].rank(); axis-- > 0;) {
    const uint64_t step = forward[0].strides[axis] * size_of(view.dtype);
    const uint64_t extent = forward[0].shape[axis];
    const size_t count = runs.size();
    if (count == 1 && step <= runs[0].size()) {
      runs[0].end += step * (extent - 1);
      continue;
    }
    if (extent > max_runs / count) return std::nullopt;
    for (size_t i = count; i < count * extent; ++i) {
      runs.push_back({runs[i - count].begin + step, runs[i - count].end + step});
    }
  }
  return runs;
}

/// The first range of the map that ends after `byte`.
template <class Map>
auto first_past(Map& by_start, uint64_t byte) {
  const auto next = by_start.upper_bound(byte);
  return next != by_start.begin() && std::prev(next)->second.end > byte ? std::prev(next) : next;
}

}  // namespace

void Damage::Ranges::add(ByteRange bytes, const Failure& failure) {
  remove(bytes);
  if (const auto after = by_start_.find(bytes.end);
      after != by_start_.end() && after->second.failure == failure) {
    bytes.end = by_start_.extract(after).mapped().end;
  }
  const auto next = by_start_.lower_bound(bytes.begin);
  Rest* before = next != by_start_.begin() ? &std::prev(next)->second : nullptr;
  if (before != nullptr && before->end == bytes.begin && before->failure == failure) {
    before->end = bytes.end;
  } else {
    by_start_.emplace_hint(next, bytes.begin, Rest{bytes.end, failure});
  }
}

void Damage::Ranges::remove(ByteRange bytes) {
  auto range = first_past(by_start_, bytes.begin);
  while (range != by_start_.end() && range->first < bytes.end) {
    if (range->second.end > bytes.end) by_start_.emplace(bytes.end, range->second);
    if (range->first < bytes.begin) {
      range++->second.end = bytes.begin;
    } else {
      range = by_start_.erase(range);
    }
  }
}

Failure Damage::Ranges::find(ByteRange bytes) const {
  const auto range = first_past(by_start_, bytes.begin);
  return range != by_start_.end() && range->first < bytes.end ? range->second.failure : nullptr;
}

void Damage::Ranges::join() {
  by_start_.begin()->second.end = by_start_.rbegin()->second.end;
  by_start_.erase(std::next(by_start_.begin()), by_start_.end());
}

void Damage::mark(const View& view, const Failure& failure) {
  if (view.empty()) return;
  repair(view);
  if (const auto runs = runs_of(view)) {
    for (const ByteRange run : *runs) exact_.add(run, failure);
  } else {
    const ByteRange bytes = footprint(view);
    const auto added = scattered_.emplace(bytes.begin, Scattered{view, {}, failure});
    added->second.footprint.add(bytes, failure);
    ++scattered_ranges_;
    widest_ = std::max(widest_, bytes.size());
  }
  bound_memory();
}

void Damage::repair(const View& view) {
  if (empty() || view.empty()) return;
  const auto clear = [this](auto entry, ByteRange bytes) {
    Ranges& left = entry->second.footprint;
    scattered_ranges_ -= left.size();
    left.remove(bytes);
    scattered_ranges_ += left.size();
    return left.size() == 0 ? scattered_.erase(entry) : std::next(entry);
  };
  const ByteRange whole = footprint(view);
  for (auto [entry, end] = scattered_.equal_range(whole.begin); entry != end;)
    entry = same_placement(entry->second.layout, view) ? clear(entry, whole) : std::next(entry);

  for (const ByteRange run : runs_of(view).value_or(std::vector<ByteRange>{})) {
    exact_.remove(run);
    auto entry = scattered_.lower_bound(earliest_reaching(run.begin));
    while (entry != scattered_.end() && entry->first < run.end) entry = clear(entry, run);
    bound_memory();
  }
}

Failure Damage::find(const View& view) const {
  if (empty() || view.empty()) return nullptr;
  for (const ByteRange run : runs_of(view).value_or(std::vector{footprint(view)})) {
    if (Failure failure = exact_.find(run)) return failure;
    for (auto entry = scattered_.lower_bound(earliest_reaching(run.begin));
         entry != scattered_.end() && entry->first < run.end; ++entry) {
      if (Failure failure = entry->second.footprint.find(run)) return failure;
    }
  }
  return nullptr;
}

void Damage::bound_memory() {
  if (scattered_ranges_ > max_ranges) {
    for (const auto& [start, view] : scattered_) exact_.add(footprint(view.layout), view.failure);
    scattered_.clear();
    scattered_ranges_ = widest_ = 0;
  }
  if (exact_.size() > max_ranges) exact_.join();
}

}  // namespace gpud::core::server
