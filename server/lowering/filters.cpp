#include "server/lowering/filters.hpp"

#include <algorithm>
#include <cmath>

#include "base/bytes.hpp"

namespace gpud::core::server {

Filter::Filter(const Call& resize, int64_t from, int64_t to)
    : from_(from),
      to_(to),
      is_cubic_(resize.op == Op::upsample_bicubic2d),
      aligns_corners_(resize.attributes->flag(AttributeKey::align_corners)),
      antialiases_(resize.attributes->flag(AttributeKey::antialias)) {
  if (antialiases_) stretch_ = std::max(centre_of(1) - centre_of(0), 1.0);
  reached_ = static_cast<int64_t>(std::ceil((is_cubic_ ? 4 : 2) * stretch_));
  taps_ = std::min(reached_ > taps_at_once ? round_up(reached_, taps_at_once) : reached_, from);
}

int64_t Filter::start_of(int64_t pixel) const {
  return std::clamp<int64_t>(first_reached(pixel), 0, from_ - taps_);
}

// Beyond the edge, its pixel repeats. Antialiasing leaves those out.
std::vector<double> Filter::weights_of(int64_t pixel) const {
  std::vector<double> weights(taps_);
  const double centre = centre_of(pixel);
  const int64_t first = first_reached(pixel);
  const int64_t start = start_of(pixel);
  double total = 0;
  for (int64_t place = first; place < first + reached_; ++place) {
    const int64_t inside = std::clamp<int64_t>(place, 0, from_ - 1);
    if (antialiases_ && inside != place) continue;
    const double weight = weight_at(std::abs(static_cast<double>(place) - centre) / stretch_);
    weights[inside - start] += weight;
    total += weight;
  }
  for (double& weight : weights) weight /= total;
  return weights;
}

double Filter::centre_of(int64_t pixel) const {
  if (aligns_corners_ && to_ == 1) return antialiases_ ? -0.5 : 0;
  // With antialiasing, PyTorch takes only the scale from the corners.
  const int64_t spare = aligns_corners_ ? 1 : 0;
  const int64_t shift = aligns_corners_ && !antialiases_ ? 0 : 1;
  return static_cast<double>((2 * pixel + shift) * (from_ - spare) - shift * (to_ - spare)) /
         static_cast<double>(2 * (to_ - spare));
}

int64_t Filter::first_reached(int64_t pixel) const {
  return static_cast<int64_t>(std::floor(centre_of(pixel) - (is_cubic_ ? 2 : 1) * stretch_)) + 1;
}

// Keys's curve has PyTorch's slope, or with antialiasing Pillow's.
double Filter::weight_at(double distance) const {
  if (!is_cubic_) return std::max(1 - distance, 0.0);
  const double slope = antialiases_ ? -0.5 : -0.75;
  if (distance <= 1) return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1;
  return distance < 2 ? slope * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

}  // namespace gpud::core::server
