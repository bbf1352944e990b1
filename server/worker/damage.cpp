#include "server/worker/damage.hpp"

#include "server/planner/axes.hpp"

namespace gpud::core::server {
namespace {

/// Past these, a view counts as its whole footprint, and patches become one.
constexpr size_t max_runs = 4096;
constexpr size_t max_patches = 4 * max_runs;

/// The view's bytes as unbroken runs, by their start. Nothing if there are too many.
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
  std::ranges::sort(runs, {}, &ByteRange::begin);
  return runs;
}

/// The first run that ends after `byte`. Runs are of one size, so their ends are in order too.
auto first_past(const std::vector<ByteRange>& runs, uint64_t byte) {
  return std::ranges::upper_bound(runs, byte, {}, &ByteRange::end);
}

}  // namespace

void Damage::mark(const View& view, const Failure& failure) {
  if (view.empty()) return;
  repair(view);
  if (const auto runs = runs_of(view)) {
    for (const ByteRange run : *runs) patches_.push_back({run, nullptr, failure});
  } else {
    patches_.push_back({footprint(view), std::make_shared<View>(view), failure});
  }
}

void Damage::repair(const View& view) {
  if (patches_.empty() || view.empty()) return;
  const std::vector<ByteRange> written = runs_of(view).value_or(std::vector<ByteRange>{});
  std::vector<Patch> left;
  for (Patch& patch : patches_) {
    if (patch.layout && same_placement(*patch.layout, view)) continue;
    ByteRange& rest = patch.bytes;
    for (auto run = first_past(written, rest.begin); run != written.end() && run->begin < rest.end;
         ++run) {
      if (rest.begin < run->begin)
        left.push_back({{rest.begin, run->begin}, patch.layout, patch.failure});
      rest.begin = run->end;
    }
    if (rest.begin < rest.end) left.push_back(std::move(patch));
  }
  if (left.size() > max_patches) {
    Patch all{left[0].bytes, nullptr, left[0].failure};
    for (const Patch& patch : left) {
      all.bytes = {std::min(all.bytes.begin, patch.bytes.begin),
                   std::max(all.bytes.end, patch.bytes.end)};
    }
    left = {all};
  }
  patches_ = std::move(left);
}

Failure Damage::find(const View& view) const {
  if (patches_.empty() || view.empty()) return nullptr;
  const std::vector<ByteRange> runs = runs_of(view).value_or(std::vector{footprint(view)});
  for (const Patch& patch : patches_) {
    const auto run = first_past(runs, patch.bytes.begin);
    if (run != runs.end() && run->overlaps(patch.bytes)) return patch.failure;
  }
  return nullptr;
}

}  // namespace gpud::core::server
