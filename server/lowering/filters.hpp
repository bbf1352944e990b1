#pragma once

#include <vector>

#include "server/graph/graph.hpp"

namespace gpud::core::server {

/// How each pixel of a resized side is made of a run of the old ones, as in PyTorch.
class Filter {
 public:
  /// One pick loads up to so many old pixels. A longer run is padded to a multiple, if it can be.
  static constexpr int64_t taps_at_once = 4;

  Filter(const Call& resize, int64_t from, int64_t to);

  /// The length of every run.
  int64_t taps() const { return taps_; }

  /// Runs lie within the old side.
  int64_t start_of(int64_t pixel) const;
  std::vector<double> weights_of(int64_t pixel) const;

  /// All that the runs depend on, besides the op.
  Words recipe() const { return {from_, to_, aligns_corners_ ? 1 : 0, antialiases_ ? 1 : 0}; }

 private:
  /// Where the pixel's centre lies among the old ones'.
  double centre_of(int64_t pixel) const;

  /// The first old pixel within its reach, which may lie beyond the edge.
  int64_t first_reached(int64_t pixel) const;

  double weight_at(double distance) const;

  int64_t from_, to_;
  bool is_cubic_, aligns_corners_, antialiases_;
  double stretch_ = 1;  // of the curve, to average what is shrunk
  int64_t reached_, taps_;
};

}  // namespace gpud::core::server
