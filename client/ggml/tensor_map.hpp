#pragma once

#include <utility>
#include <vector>

#include "abi.hpp"

namespace gpud::ggml {

/// Gives each of ggml's tensors a value, which is `T{}` until it is set. whisper.cpp's graph is
/// translated at every token, and std::unordered_map would allocate for each of its tensors.
template <class T>
class TensorMap {
 public:
  explicit TensorMap(size_t expected_count = 0) {
    size_t size = 8;
    while (size < 2 * expected_count) size *= 2;
    slots_.resize(size);
  }

  /// References last until the next set(). A null tensor has no value.
  const T& get(const ggml_tensor* tensor) const { return slots_[slot_of(tensor)].second; }

  void set(const ggml_tensor* tensor, T value) {
    if (2 * count_ > slots_.size()) grow();
    Slot& slot = slots_[slot_of(tensor)];
    if (!slot.first) ++count_;
    slot = {tensor, std::move(value)};
  }

 private:
  using Slot = std::pair<const ggml_tensor*, T>;

  /// The tensor's own, or else the empty one that it would take.
  size_t slot_of(const ggml_tensor* tensor) const {
    const size_t mask = slots_.size() - 1;
    const uint64_t hash = uint64_t{reinterpret_cast<uintptr_t>(tensor)} * 0x9e3779b97f4a7c15;
    size_t slot = static_cast<size_t>(hash >> 32) & mask;
    while (slots_[slot].first && slots_[slot].first != tensor) slot = (slot + 1) & mask;
    return slot;
  }

  void grow() {
    for (Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.first) slots_[slot_of(slot.first)] = std::move(slot);
    }
  }

  std::vector<Slot> slots_;  // a power of two, and never full
  size_t count_ = 0;
};

}  // namespace gpud::ggml
