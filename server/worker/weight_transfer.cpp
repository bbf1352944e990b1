#include "server/worker/weight_transfer.hpp"

namespace gpud::core::server {

bool WeightTransfer::advance(Device& device, Turn& turn) {
  constexpr double disk_seconds_per_byte = 1e-9;
  const bool loads = direction_ == Direction::load;
  bool is_sound = true;
  do {
    const size_t size = std::min<uint64_t>(weight_.size - moved_, max_payload_size);
    // A disk may stall, so this is never quick work.
    if (!turn.admit(1.25 * Turn::quick_seconds + static_cast<double>(size) * disk_seconds_per_byte))
      return false;
    if (!entry_) entry_ = loads ? store_.find(owner_, weight_) : store_.add(owner_, weight_);
    is_sound = entry_ && move_piece(device, size);
  } while (is_sound && moved_ < weight_.size);
  if (!(is_sound && entry_->finish()) && loads)
    fail(ErrorKind::unavailable, "the cache lacks this weight");
  return true;
}

bool WeightTransfer::move_piece(Device& device, size_t size) {
  if (size == 0) return true;
  piece_.resize(size);
  Memory& memory = *place_.memory;
  const uint64_t offset = place_.offset + std::exchange(moved_, moved_ + size);
  if (direction_ == Direction::store) {
    device.read(memory, offset, {piece_.data(), size});
    return entry_->write({piece_.data(), size});
  }
  if (!entry_->read({piece_.data(), size})) return false;
  device.write(memory, offset, {piece_.data(), size});
  return true;
}

}  // namespace gpud::core::server
