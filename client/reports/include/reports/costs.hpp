#pragma once

#include "reports/journal.hpp"
#include "reports/peaks.hpp"

namespace gpud::reports {

/// The launches of one op that have one bound. Each counts for the op that is most of its work.
struct OpCost {
  std::string op;
  std::string bound;  // as bound_of() gives it, or "unknown" without peaks or for a user's kernel
  uint64_t launches = 0;
  double seconds = 0;
  double seconds_at_peak = 0;  // that they would take if they reached what bounds them
  double operations = 0, bytes = 0;
  const Journal::Launch* slowest = nullptr;
};

/// Costliest first. They point into the journals, which are of one device.
std::vector<OpCost> costs_of(const std::vector<const Journal*>& journals, const Peaks& peaks);

/// Those whose peaks the journals' launches are held against.
std::vector<DType> arithmetic_in(const std::vector<const Journal*>& journals);

}  // namespace gpud::reports
