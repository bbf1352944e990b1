#include "server/graph/arena.hpp"

namespace gpud::core::server {

Plan::Home Arena::take(uint64_t size) {
  const auto fitting = gaps_by_size_.lower_bound({size, {}});
  if (fitting == gaps_by_size_.end()) {
    const auto [part, offset] = grow_by(size);
    return {part, offset};
  }
  const auto [room, start] = *fitting;
  remove_gap(start);
  if (room > size) add_gap({start.first, start.second + size}, room - size);
  return {start.first, start.second};
}

void Arena::give_back(Plan::Home home, uint64_t size) {
  Start start{home.area, home.offset};
  if (const auto next = gaps_.find({home.area, home.offset + size}); next != gaps_.end()) {
    size += next->second;
    remove_gap(next->first);
  }
  if (auto before = gaps_.lower_bound(start); before != gaps_.begin()) {
    const auto [earlier, length] = *--before;
    if (earlier.first == home.area && earlier.second + length == home.offset) {
      remove_gap(start = earlier);
      size += length;
    }
  }
  add_gap(start, size);
}

Arena::Start Arena::grow_by(uint64_t size) {
  if (!part_sizes_.empty()) {
    Start start{part_sizes_.size() - 1, part_sizes_.back()};
    const auto last = gaps_.rbegin();
    const bool ends_in_gap = last != gaps_.rend() && last->first.first == start.first &&
                             last->first.second + last->second == start.second;
    if (ends_in_gap) start = last->first;
    if (start.second + size <= max_part_size_) {
      if (ends_in_gap) remove_gap(start);
      part_sizes_.back() = start.second + size;
      return start;
    }
  }
  part_sizes_.push_back(size);
  return {part_sizes_.size() - 1, 0};
}

void Arena::add_gap(Start start, uint64_t size) {
  gaps_.emplace(start, size);
  gaps_by_size_.emplace(size, start);
}

void Arena::remove_gap(Start start) {
  gaps_by_size_.erase({gaps_.extract(start).mapped(), start});
}

}  // namespace gpud::core::server
