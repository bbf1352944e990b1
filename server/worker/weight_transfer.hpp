#pragma once

#include "server/runtime/bound_plan.hpp"
#include "server/runtime/turn.hpp"
#include "server/state/weight_store.hpp"

namespace gpud::core::server {

/// Moves one weight between the store and the device, a piece at a time.
class WeightTransfer {
 public:
  enum class Direction : uint8_t { load, store };

  /// `place` is the weight's bytes on the device. The owner and the store outlive this.
  WeightTransfer(Direction direction, WeightStore& store, const std::string& owner,
                 const Weight& weight, Area place)
      : direction_(direction), store_(store), owner_(owner), weight_(weight), place_(place) {}

  /// False if the turn ends first. A load that misses throws `unavailable`.
  bool advance(Device& device, Turn& turn);

 private:
  bool move_piece(Device& device, size_t size);

  Direction direction_;
  WeightStore& store_;
  const std::string& owner_;
  Weight weight_;
  Area place_;
  std::unique_ptr<WeightStore::Entry> entry_;
  std::vector<std::byte> piece_;
  uint64_t moved_ = 0;
};

}  // namespace gpud::core::server
