#pragma once

#include <map>
#include <set>
#include <vector>

#include "server/graph/plan.hpp"

namespace gpud::core::server {

/// Hands out ranges of a few growing allocations, each from the smallest gap that it fits.
class Arena {
 public:
  explicit Arena(uint64_t max_part_size) : max_part_size_(max_part_size) {}

  /// The home's area is the number of a part.
  Plan::Home take(uint64_t size);
  void give_back(Plan::Home home, uint64_t size);

  const std::vector<uint64_t>& part_sizes() const { return part_sizes_; }

 private:
  using Start = std::pair<uint32_t, uint64_t>;  // a part and an offset

  Start grow_by(uint64_t size);
  void add_gap(Start start, uint64_t size);
  void remove_gap(Start start);

  uint64_t max_part_size_;
  std::vector<uint64_t> part_sizes_;
  std::map<Start, uint64_t> gaps_;
  std::set<std::pair<uint64_t, Start>> gaps_by_size_;
};

}  // namespace gpud::core::server
