#pragma once

// The windows of convolutions and pools. A Window task reads them in place. Where none suits, they
// are one more view of a padded copy.

#include "protocol/ops/families/windows.hpp"
#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// Those of a 1-d op have a height of 1.
struct ImageWindows : families::Windows<Extents> {
  explicit ImageWindows(const Windows& given);

  /// An op's input, weight or output, with the axes [batch, channels, height, width].
  Operand as_images(Operand x) const;

  /// With the axes [batch, channels, window's row, window's column, row within it, column within
  /// it].
  Operand view_of(Builder& builder, const Operand& images, const Expression& border) const;

  /// Whether a Window can fold them, so many channels at a time.
  bool suit_a_task(const Operand& images, Term channels, const Limits& limits) const;

  /// The sums are [batch, groups, outputs, rows, columns], and the images [batch, groups, channels,
  /// height, width]. The weights, if any, are [groups, outputs] and three more axes.
  void fold(Builder& builder, Window kind, const Operand& sums, const Operand& images,
            const std::optional<Operand>& weights = {}) const;

 private:
  bool has_one_side_;
};

}  // namespace gpud::core::server
