#pragma once

#include <set>

#include "server/keys/key_ring.hpp"
#include "server/state/weight_folder.hpp"

namespace gpud::core::server {

/// Removes the cached weights of keys that are gone, and what is past the cache's size.
class WeightSweeper {
 public:
  /// Sweeps at once, since keys and settings may have changed while no daemon ran. It does not if
  /// another daemon is using the folder, since that one may have other keys and a larger cache.
  WeightSweeper(const Settings& settings, const KeyRing& keys);

  /// Once a second, after the keys have been refreshed.
  void tick();

 private:
  void note_keys();
  void sweep_lost_keys();

  const KeyRing& keys_;
  WeightFolder folder_;
  Descriptor presence_;             // every daemon holds a shared lock on the folder
  std::set<std::string> held_ids_;  // of the keys that it has held since the last sweep
  uint64_t changes_ = 0;
  int ticks_left_ = 0;  // until the next sweep, if one is due
};

}  // namespace gpud::core::server
