#include "server/worker/damage.hpp"

namespace gpud::core::server {
namespace {

/// Past this many, patches become one.
constexpr size_t max_patches = 64;

}  // namespace

void Damage::mark(const View& view, Failure failure) {
  if (view.empty()) return;
  repair(view);
  patches_.push_back({footprint(view), view, std::move(failure)});
}

void Damage::repair(const View& view) {
  if (patches_.empty() || view.empty()) return;
  const ByteRange written = is_dense(view) ? footprint(view) : ByteRange{};
  std::vector<Patch> left;
  for (const Patch& patch : patches_) {
    if (patch.layout && same_placement(*patch.layout, view)) continue;
    if (!patch.bytes.overlaps(written)) {
      left.push_back(patch);
      continue;
    }
    for (const ByteRange part :
         {ByteRange{patch.bytes.begin, written.begin}, ByteRange{written.end, patch.bytes.end}}) {
      if (part.begin < part.end) left.push_back({part, patch.layout, patch.failure});
    }
  }
  if (left.size() > max_patches) {
    Patch all{left[0].bytes, std::nullopt, left[0].failure};
    for (const Patch& patch : left) {
      all.bytes = {std::min(all.bytes.begin, patch.bytes.begin),
                   std::max(all.bytes.end, patch.bytes.end)};
    }
    left = {all};
  }
  patches_ = std::move(left);
}

Failure Damage::find(const View& view) const {
  for (const Patch& patch : patches_) {
    if (patch.bytes.overlaps(footprint(view))) return patch.failure;
  }
  return nullptr;
}

}  // namespace gpud::core::server
